"""Times in the spellings that people have, against pandas and zoneinfo."""

from itertools import islice
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from xopen import xopen

from thetastream.design.times import Cadence, clocks_at, read_times, spelling_of, spelt
from thetastream.ingest.cells import parse_column
from thetastream.ingest.files import FileTables
from thetastream.ingest.frames import as_rows, gather
from thetastream.ingest.records import parse_json
from thetastream.ingest.wire.blocks import Block
from thetastream.ingest.wire.outgoing import entries_of

MADRID = "Europe/Madrid"
STAMPS = pd.Timestamp("1995") + pd.to_timedelta(
    np.random.default_rng(0).integers(0, 40 * 365 * 86_400, 60), "s"
)


def seconds(stamps):
    return pd.DatetimeIndex(stamps).as_unit("us").asi8 / 1e6


def read(*columns, spelling=None, zone=None):
    spelling = spelling_of(columns[0]) if spelling is None else spelling
    return read_times(list(map(parse_column, columns)), "abcdef"[: len(columns)], spelling, zone)


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%d %H.%M",
        "%Y%m%dT%H%M%S",
        "%Y-%m-%d",
        "%Y-%m",
        "%Y/%m/%d",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H.%M.%S",
        "%d.%m.%y",
        "%d-%m-%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%m/%d/%y, %I %p",
        "%m/%Y",
        "%d %b %Y",
        "%d-%b-%y",
        "%d%b%Y",
        "%b %d, %Y",
        "%B %Y",
        "%A, %B %d, %Y at %I:%M %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%d/%b/%Y:%H:%M:%S +0000",
    ],
)
def test_text_is_read_as_pandas_reads_it_when_told_the_layout(layout):
    cells = list(STAMPS.strftime(layout))
    times, refusals = read(cells)
    assert not refusals
    assert list(times.instants) == list(seconds(pd.to_datetime(cells, format=layout)))


def read_table(table, names):
    places = list(map(table.names.index, names))
    columns = [(table.numbers([j])[:, 0], table.text(j)) for j in places]
    first = [row[names[0]] for row in table.only(slice(1000)).records()]
    first = [cell if np.isnan(n) else n for cell, n in zip(first, columns[0][0], strict=False)]
    times, refusals = read_times(columns, names, spelling_of(first), None)
    assert not refusals
    return times


@pytest.mark.parametrize(
    ("cells", "spelling", "unit"),
    [
        (seconds(STAMPS), "seconds", "s"),
        (seconds(STAMPS) * 1e3, "milliseconds", "s"),
        (seconds(STAMPS) * 1e6, "microseconds", "s"),
        (seconds(STAMPS) * 1e9, "nanoseconds", "s"),
        ((STAMPS.to_julian_date() - 2415018.5).round(6), "day numbers", "s"),
        (map(pd.Timestamp.toordinal, STAMPS), "ordinals", "D"),
        (STAMPS.strftime("%Y%m%d%H%M%S"), "digits", "s"),
        (STAMPS.strftime("%Y%m%d"), "digits", "D"),
        (STAMPS.strftime("%Y%m"), "digits", "M"),
        (STAMPS.year, "years", "Y"),
    ],
)
def test_numbers_are_read_in_the_unit_that_most_have(cells, spelling, unit):
    cells = list(map(float, cells))
    assert spelling_of([0.0, "soon", *cells, 1e30]) == spelling
    assert list(read(cells)[0].instants) == list(seconds(STAMPS.to_numpy().astype(f"M8[{unit}]")))


@pytest.mark.parametrize("step", [1, 60, 3600])
@pytest.mark.parametrize("count", [1, 2, 20, 1000])
def test_small_numbers_are_seconds_all_the_way(step, count):
    cells = [float(step * n) for n in range(count)]
    assert list(read(cells)[0].instants) == cells


@pytest.mark.parametrize(("day", "order"), [("%d/%m/%Y", "day first"), ("%m/%d/%Y", "month first")])
@pytest.mark.parametrize(
    ("freq", "time", "unsettled", "settled"),
    [("10min", " %H:%M", 144, 146), ("D", "", 12, 13), ("MS", "", 12, 13), ("QS", "", 4, 5)],
)
def test_the_sequence_settles_the_order(day, order, freq, time, unsettled, settled):
    cells = list(pd.date_range("2024", periods=300, freq=freq).strftime(day + time))
    assert {spelling_of(cells[:count]) for count in range(unsettled + 1)} == {""}
    assert {spelling_of(cells[:count]) for count in (settled, settled + 1, 300)} == {order}


@pytest.mark.parametrize("stray", ["25/03/2024 10:00", "03/25/2024 10:00", "03/05/2024 10:00"])
def test_strays_do_not_settle_the_order(stray):
    cells = list(pd.date_range("2024-03-04", periods=60, freq="min").strftime("%m/%d/%Y %H:%M"))
    assert spelling_of([*cells[:20], stray, *cells[20:], stray]) == ""


@pytest.mark.parametrize(
    ("cell", "spelling", "cause"),
    [
        ("01/02/2024", "", "give date_order=dmy or date_order=mdy"),
        ("13/02/2024", "month first", "dates are month first"),
        ("02/13/2024", "day first", "dates are day first"),
        ("2023-02-29", "", "no such date"),
        ("2024-01-31 24:30", "", "no such time"),
        ("1/1/2024 13:00 PM", "", "no such time"),
        ("2024-01-31 18:00 CST", "", "any zone as"),
        ("0001-01-01", "", "years 1000 to 9999"),
        ("Jan 24", "", "expected a date"),
        (1.7e12, "seconds", "years 1000 to 9999"),
        (np.inf, "day numbers", "years 1000 to 9999"),
        (20240230, "digits", "such as 20240131"),
        (2024, "", "expected a date"),
        ([1], "", "expected a date"),
        (None, "seconds", "missing"),
        ("NaT", "", "missing"),
    ],
)
def test_a_bad_time_costs_its_own_row(cell, spelling, cause):
    times, (refusal,) = read(["2024-01-31", cell], spelling=spelling, zone=MADRID)
    assert (refusal.place, refusal.column, cause in refusal.reason) == (1, "a", True)
    assert np.isnan(times).tolist() == [[False, True]] * 2


def test_a_row_is_read_the_same_in_any_company():
    cells = [
        *("2024-01-31 18:00:00.1234567", "2024-01-31T18:00+05:30", "2024-01-31 18.30"),
        *("1/31/2024 18:00", "1/31/2024 18", "1/31/2024 6:00 PM", "1/31/2024 18:00Z"),
        *(
            "2024-01-31T18:00Z",
            "1/31/2024",
            "1/31/2024. 18:00",
            "Jan-2024 12",
            " 1/31/2024 18:00",
            "",
            20240131,
        ),
    ]
    alone = [np.array(read([cell], spelling="", zone=MADRID)[0]) for cell in cells]
    for i, j in np.ndindex(len(cells), len(cells)):
        together = read([cells[i], cells[j]], spelling="", zone=MADRID)[0]
        np.testing.assert_array_equal(together, np.hstack([alone[i], alone[j]]))


@pytest.mark.parametrize("zone", [MADRID, "America/St_Johns", "Australia/Lord_Howe"])
def test_zones_agree_with_zoneinfo_across_clock_changes(zone):
    naive = pd.date_range("2024-03-08", "2024-11-05", freq="197min")
    local = naive.tz_localize("UTC").tz_convert(zone)
    instants, clocks = seconds(naive), seconds(local.tz_localize(None))
    equal = np.testing.assert_array_equal
    equal(clocks_at(instants, zone, 0), clocks)
    equal(read(instants.tolist(), zone=zone)[0], [instants, clocks])
    equal(read(list(naive.astype(str) + "Z"), zone=zone)[0], [instants, clocks])
    written = [moment.isoformat() for moment in local.to_pydatetime()]
    equal(times := read(written)[0], [instants, clocks])
    assert spelt(times, True) == written
    on_the_wall = [at.replace(tzinfo=ZoneInfo(zone)).timestamp() for at in naive.to_pydatetime()]
    equal(read(list(naive.astype(str)), zone=zone)[0], [on_the_wall, instants])


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (["31/01/2024", "18.00.00"], "2024-01-31T18:00:00"),
        (["2024-01-31 00:00:00", "6 PM"], "2024-01-31T18:00:00"),
        (["2024-01-31", "12:05 a.m."], "2024-01-31T00:05:00"),
        (["2024-01-31", "24:00"], "2024-02-01"),
        (["2024-01-31", "1899-12-30 18:00:00"], "2024-01-31T18:00:00"),
        (["2024-01-31", "1900-01-01"], "2024-02-01"),
        ([45322, 0.75], "2024-01-31T18:00:00"),
        ([20240131, 18, 30], "2024-01-31T18:30:00"),
        ([2024, "Sept"], "2024-09-01"),
        ([2024, 2, 29, "18:30"], "2024-02-29T18:30:00"),
        ([2024, 2, 29, 1, 2, 3.5], "2024-02-29T01:02:03.500000"),
    ],
)
def test_a_time_may_be_split_over_columns(row, expected):
    assert spelt(read(*([cell] for cell in row))[0], False) == [expected]


@pytest.mark.parametrize(
    ("row", "column"),
    [([2023, 2, 29], "c"), ([2024, 13, 1], "b"), ([2024, 1, None], "c"), (["2024-01-31", 25], "b")],
)
def test_a_refusal_names_the_part_at_fault(row, column):
    assert [each.column for each in read(*([cell] for cell in row))[1]] == [column]


def pushed(data):
    ((fields, _),) = entries_of(gather(data))
    if "_json" in fields:
        return as_rows(parse_json(fields["_json"])).parts[0][0]
    sent = {k.encode(): v.encode() if isinstance(v, str) else v for k, v in fields.items()}
    return Block({name: memoryview(value) for name, value in sent.items()}).table()


@pytest.mark.parametrize("zone", [None, MADRID])
@pytest.mark.parametrize("held", [pd.DataFrame, pl.from_pandas, lambda f: f.to_dict("records")])
def test_frames_keep_their_instants_and_clocks(held, zone):
    stamps = STAMPS.tz_localize("UTC").tz_convert(zone)
    data = held(pd.DataFrame({"t": stamps}))
    expected = seconds(stamps), seconds(stamps.tz_localize(None))
    for table in as_rows(gather(data)).parts[0][0], pushed(data):
        np.testing.assert_array_equal(read_table(table, ["t"]), expected)


@pytest.mark.parametrize("save", [pd.DataFrame.to_parquet, pd.DataFrame.to_excel])
def test_files_keep_their_times(tmp_path, save):
    frame = pd.DataFrame({"t": STAMPS, "date": STAMPS.date, "time": STAMPS.time})
    with (tmp_path / "table").open("wb") as file:
        save(frame, file, index=False)
    (table,) = FileTables(tmp_path / "table")
    for names in ["t"], ["date", "time"]:
        assert list(read_table(table, names).instants) == list(seconds(STAMPS))


@pytest.mark.parametrize(
    ("file", "names", "layout", "step"),
    [
        ("air_quality/AirQualityUCI.csv", ["Date", "Time"], "%d/%m/%Y %H.%M.%S", 3600),
        ("appliances_energy/appliances_energy.csv.gz", ["date"], "%m/%d/%Y %H:%M", 600),
        ("beijing_pm25/pollution.csv", ["year", "month", "day", "hour"], "%Y %m %d %H", 3600),
        ("bike_sharing/hour.csv", ["dteday", "hr"], "%Y-%m-%d %H", 3600),
        ("metro_traffic/Metro_Interstate_Traffic_Volume.csv", ["date_time"], "ISO8601", 3600),
        ("pjm_load/pjm_east_load.csv.gz", ["Datetime"], "ISO8601", 3600),
    ],
)
def test_real_series(data_dir, tmp_path, file, names, layout, step):
    with xopen(data_dir / file, threads=0) as lines:
        (head := tmp_path / "head.csv").write_text("".join(islice(lines, 1000)))
    times = read_table(*FileTables(head), names)
    frame = pd.read_csv(head, sep=";" if "Time" in names else ",", dtype=str)
    expected = pd.to_datetime(list(map(" ".join, frame[names].to_numpy())), format=layout)
    assert list(times.instants) == list(seconds(expected))
    cadence = Cadence.of(times)
    assert (cadence.step, cadence.slack < step / 2, cadence.closes) == (step, True, [])
