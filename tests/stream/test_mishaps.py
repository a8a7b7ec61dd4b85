"""One long stream with every mishap, checked at each step against a ledger kept here."""

import re

import httpx
import numpy as np
import pytest

from tests.support.streams import json_array
from thetastream import InputError, NoDataError
from thetastream.client.pushing import FilePush
from thetastream.schemas.limits import MAX_LEVELS

SEEN_TOWNS = 3


class Ledger:
    """The rows that should count. It sends them to the model, and checks what that makes."""

    def __init__(self, stream, web, seed):
        self.stream, self.web, self.random = stream, web, np.random.default_rng(seed)
        self.rows, self.rejected, self.skipped = [], 0, 0

    def fresh(self, count, **fixed):
        cells = self.random.normal([5, 20, 0], [2, 1, 0.1], (count, 3)).round(6).tolist()
        towns = self.random.integers(0, SEEN_TOWNS, count)
        return [
            {"x": x, "sensor": sensor, "town": f"t{town}", "y": round(1 + 2 * x + noise, 6)} | fixed
            for (x, sensor, noise), town in zip(cells, towns, strict=True)
        ]

    def counted(self, rows):
        self.rows += rows
        return rows

    def send(self, rows):
        return self.stream.add(json_array(rows))[0]

    def check(self, *codes):
        model = self.stream.model.sync()
        counts = (len(self.rows), self.rejected, self.skipped)
        assert (model.rows, model.rejected, model.skipped) == counts
        assert model.warning_codes == list(codes), model.warnings

        towns = list(dict.fromkeys(row["town"] for row in self.rows))
        places = {town: min(place, MAX_LEVELS) for place, town in enumerate(towns)}
        levels = np.eye(min(len(towns), MAX_LEVELS + 1))[[places[r["town"]] for r in self.rows]]
        cells = np.array([[row["x"], row["sensor"], row["y"]] for row in self.rows])
        expected = np.linalg.lstsq(np.c_[cells[:, :2], levels], cells[:, 2])[0]
        theta = dict(zip(["1", *model.features], (model.learning or model).theta["y"], strict=True))
        np.testing.assert_allclose([theta["x"], theta["sensor"]], expected[:2], 1e-6, 1e-8)

        health = "warning" if codes else "ok"
        assert httpx.get(f"{self.web}/models").json()[0]["health"] == health
        metrics = httpx.get(f"{self.web}/metrics").text
        assert f'thetastream_health{{health="{health}",model="m"}} 1' in metrics
        return model


def push(client, path, rows, **options):
    lines = [",".join(map(str, row.values())) for row in rows]
    path.write_text("\n".join([",".join(rows[0]), *lines]))
    return FilePush(client, "m", str(path), {"targets": ["y"]}).run(**options)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.usefixtures("worker")
@pytest.mark.thorough
def test_a_long_stream_with_every_mishap(real_stream, client, web, tmp_path, seed):
    stream, model, ledger = real_stream, real_stream.model, Ledger(real_stream, web, seed)
    fresh, counted, send, check = ledger.fresh, ledger.counted, ledger.send, ledger.check

    # A prediction meets the empty model, and the first row is odd.
    (waiting,) = fresh(1)
    features = {name: value for name, value in waiting.items() if name != "y"}
    with pytest.raises(NoDataError):
        model.predict(features, id="first")
    send([{"test": 1, "y": 0}])
    ledger.rejected += 1
    send(counted(fresh(1500)))
    model.label("first", counted([waiting])[0]["y"])
    check()

    # Entries overtake each other, and two come twice. Ids come with targets, and after labels.
    numbered = [row | {"_producer": "p", "_seq": n} for n, row in enumerate(counted(fresh(20)))]
    stream.add(*ledger.random.permutation(numbered), *numbered[3:5])
    ledger.skipped += 2
    whole, late = counted(fresh(2))
    stream.add(*[whole | {"_id": "whole"}] * 2, {"_label": "late", "y": late["y"]})
    stream.add({"_id": "late"} | {name: late[name] for name in features})
    check()

    # A field is added, and goes again. Then a column is renamed, and put back.
    send(counted(fresh(50, note="hello")))
    check("added_field")
    send(counted(fresh(1000)))
    check()
    send([{"X1" if name == "x" else name: row[name] for name in row} for row in fresh(30)])
    ledger.rejected += 30
    check("refusing")
    send(counted(fresh(100)))
    check()

    # One wild value is named, and removed by the command in the warning.
    send(counted(fresh(3) + fresh(1, y=1e7) + fresh(3)))
    warning = check("wild_value").warnings[0]
    entry, row = re.search(r"--to-id (\S+) --row (\d+)", warning).groups()
    assert model.forget(entry, entry, row=row).removed == 1
    del ledger.rows[-4]
    check()

    # A sensor sticks, and then sends -999 for "no reading".
    send(counted(fresh(2000, sensor=20.5)))
    check()
    send(fresh(40, sensor=-999.0))
    assert model.configure(bounds={"sensor": [0, 50]}).removed == 40
    ledger.rejected += 40
    send(counted(fresh(100)))
    check()

    # A file is pushed, grows, and is mended.
    file, rows = tmp_path / "rows.csv", counted(fresh(300))
    assert push(client, file, rows[:200]).learned == 200
    assert push(client, file, rows).learned == 100
    rows[7]["y"] += 0.25
    with pytest.raises(InputError, match="--replace"):
        push(client, file, rows)
    push(client, file, rows, replace=True)
    check()

    # The world changes under a pin, and those rows are taken back.
    model.save("good")
    model.pin("good")
    first = send(counted([row | {"y": row["y"] + 30} for row in fresh(1000)]))
    pinned = check("above_baseline")
    assert (pinned.metrics.recent_mae > 25, pinned.drift.row > 5000) == (True, True)
    assert model.forget(first).removed == 1000
    del ledger.rows[-1000:]
    model.unpin()
    check()

    # A rate diverges, and is withdrawn.
    sound = model.configure(mode="sgd", alpha=0.5)
    send(counted(fresh(20)))
    assert model.sync().warning_codes[0] == "diverged"
    assert model.sync().theta["y"] == pytest.approx(sound.theta["y"], abs=0.5)
    model.configure(mode="batch", alpha=None)
    send(counted(fresh(3000)))
    check()

    # Towns keep coming, past the limit; and another group holds up the trimming.
    for start in range(0, MAX_LEVELS + 20, 130):
        send(counted([fresh(1, town=f"t{n // 2}")[0] for n in range(2 * start, 2 * start + 260)]))
    check("levels_full")
    stream.raw.xgroup_create(stream.key("input"), "audit", id="0")
    model.configure(keep=0)
    send(counted(fresh(10)))
    check("held_by_group", "levels_full")
    stream.raw.xgroup_destroy(stream.key("input"), "audit")
    send(counted(fresh(10)))
    check("levels_full")
