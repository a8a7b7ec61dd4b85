"""However a real table is saved, it gives the clean θ or a refusal: never another θ."""

import bz2
import gzip
import io
import lzma

import numpy as np
import pandas as pd
import pytest

from thetastream.fitting import fit_tables
from thetastream.ingest.files.opening import open_table

TABLES = {
    "insurance/insurance.csv": "charges",
    "california_housing/housing.csv": "median_house_value",
    "power_plant/Folds5x2_pp.csv": "PE",
}


def csv(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def workbook(frame):
    frame.to_excel(file := io.BytesIO(), startrow=2, startcol=1, index=False, engine="xlsxwriter")
    return file.getvalue()


def grouped(frame, marks):
    spelt = str.maketrans(",.", marks)
    return frame.map(lambda v: v if isinstance(v, str) else f"{v:,.6f}".translate(spelt))


WAYS = {
    "tabs": lambda f: csv(f, sep="\t"),
    "spaces": lambda f: csv(f, sep=" "),
    "German": lambda f: csv(grouped(f, ".,"), sep=";"),
    "French": lambda f: csv(grouped(f, "\u202f,"), sep=";"),
    "grouped": lambda f: csv(grouped(f, ",.")),
    "index": lambda f: csv(f, index=True),
    "capitals": lambda f: csv(f.rename(columns=str.upper)),
    "comments and a title": lambda f: "# exported, by hand\n# v2\nThe table\n\n" + csv(f),
    "UTF-16": lambda f: csv(f, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "joined": lambda f: csv(f[:100]) + csv(f[100:]),
    "gzip": lambda f: gzip.compress(csv(f).encode()),
    "bzip2": lambda f: bz2.compress(csv(f).encode(), 3),
    "xz": lambda f: lzma.compress(csv(f).encode(), preset=0),
    "JSON": lambda f: f.to_json(),
    "JSON Lines": lambda f: f.to_json(orient="records", lines=True),
    "Parquet": lambda f: f.to_parquet(),
    "workbook": workbook,
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("file", "target"), TABLES.items())
def test_gives_the_clean_theta(data_dir, tmp_path, file, target, way):
    frame = pd.read_csv(data_dir / file).dropna()[:1500]
    saved = WAYS[way](frame)
    (path := tmp_path / "table").write_bytes(saved.encode() if isinstance(saved, str) else saved)
    run = fit_tables(*open_table(str(path), (), {"targets": [target]}))

    X = pd.get_dummies(frame.drop(columns=target)).assign(one=1).to_numpy(float)
    errors = X @ np.linalg.lstsq(X, frame[target])[0] - frame[target]
    assert (run.rows, run.J) == (len(frame), pytest.approx((errors**2).mean() / 2, rel=1e-7))
