"""The routes behind the dashboard."""

import gzip
import json
from urllib.error import HTTPError
from urllib.request import urlopen

import numpy as np
import pytest

CSV = b"size,price\n1,3\n2,4\n3,8\n4,9\n5,11\n"


def post(url, body):
    try:
        with urlopen(url, body if isinstance(body, bytes) else json.dumps(body).encode()) as reply:
            return reply.status, json.load(reply)
    except HTTPError as error:
        return error.code, json.load(error)


def test_only_the_dashboards_files_are_served_and_under_a_strict_policy(web):
    with urlopen(web) as reply:
        policy = reply.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    with pytest.raises(HTTPError, match="404"):
        urlopen(f"{web}/static/%2e%2e/dashboard.py")


def test_a_file_counts_once_whether_pushed_or_uploaded(web, worker, client, cli, tmp_path):
    (tmp_path / "houses.csv").write_bytes(CSV)
    assert cli("push", "houses", tmp_path / "houses.csv", "--target", "price").returncode == 0
    status, receipt = post(f"{web}/models/houses/file", gzip.compress(CSV))
    assert (status, receipt["learned"], receipt["skipped"]) == (200, 0, 5)
    assert client.model("houses").sync().rows == 5


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "a.csv"),
        (bytes(1000), "cannot read a.csv"),
        (b"size,cost\n1,2\n", 'a.csv has no column "price"'),
        (b"size,price\n1,dear\n", "nothing was learned from a.csv: line 2"),
    ],
    ids=["empty", "binary", "no target", "no good row"],
)
def test_a_bad_file_is_refused_under_its_own_name(web, worker, body, cause):
    status, problem = post(f"{web}/models/m/file?target=price&filename=a.csv", body)
    assert status == 422
    assert cause in problem["detail"]


def test_contours_join_points_of_equal_loss(web, worker):
    post(f"{web}/models/m/file?target=price", CSV)
    asked = {"target": "price", "pair": [0, 1], "paths": [[[0, 0], [1e9, 1e9], [1e20, 1e20]]]}
    _, view = post(f"{web}/models/m/view", asked)
    contours, x, y = view["contours"], np.arange(1, 6), np.array([3, 4, 8, 9, 11])
    assert contours["lowest"] == pytest.approx([0.7, 2.1])
    low, high = np.transpose(contours["ranges"])
    assert (high < 100).all()  # the runaway steps are left out of the frame

    outline = np.array(contours["basins"][4])
    inside = outline[((low < outline) & (outline < high)).all(axis=1)]
    J = [np.mean((b + w * x - y) ** 2) / 2 for b, w in inside]
    assert len(J) > 50
    np.testing.assert_allclose(J, J[0], rtol=0.01)

    ridge = post(f"{web}/models/m/view", asked | {"objective": {"l2": 1}})[1]["contours"]
    assert ridge["lowest"][1] == pytest.approx(np.cov(x, y, bias=True)[0, 1] / (x.var() + 1))

    for wrong in ({"target": "size"}, {"pair": [1, 1]}, {"pair": [0, 2]}, {"paths": [[[0]]]}):
        assert post(f"{web}/models/m/view", asked | wrong)[0] == 422
