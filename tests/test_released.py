"""Results that a released version saved open whole, and redraw their reports.

``released/format-1.tar.xz`` has a small result of each kind, saved by commit 653aa5e, less its report, figures,
workbooks and steps.csv.
"""

import io
import json
import tarfile

import pandas as pd
import pyarrow.parquet as pq
import pytest
from helpers import ROOT, SHARED, needs_shared
from pandas.testing import assert_frame_equal

import habitsim as hs
from habitsim.runs.storage import csv_bytes

KINDS = ["run", "sweep", "power", "replay", "fit", "recover", "check", "reproduce-devaluation", "reproduce-pit"]


def unpack(archive, folder):
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return unpack(ROOT / "tests/released/format-1.tar.xz", tmp_path_factory.mktemp("released"))


def assert_opens_whole(folder):
    files = json.loads((folder / "run.json").read_bytes())["files"]
    result = hs.report(folder)
    assert {*result.tables} == {name[:-4] for name in files if name.endswith(".csv")} - {"steps"}
    for name, table in result.tables.items():
        assert_frame_equal(pd.read_csv(io.BytesIO(csv_bytes(table))), pd.read_csv(folder / f"{name}.csv"))
    rows = sum(pq.read_metadata(folder / name).num_rows for name in files if name.startswith("parquet/steps"))
    assert len(result.steps) == rows if rows else result.steps is None
    assert all((folder / name).stat().st_size > 1000 for name in files if name.startswith(("figures", "report")))


@pytest.mark.parametrize("kind", KINDS)
def test_a_small_result_of_each_kind(saved, kind):
    assert_opens_whole(saved / kind)


def test_a_seed_still_gives_the_released_rats(saved):
    old = hs.load(saved / "run")
    new = hs.run("devaluation", ["context", "model-free"], rats=2, settings=old.info["settings"])
    assert_frame_equal(new.steps[list(old.steps)], old.steps, check_dtype=False, check_categorical=False)


@pytest.mark.slow
@needs_shared
def test_the_samples_of_every_release(tmp_path):
    for archive in (SHARED / "released").glob("*.tar.xz"):
        unpack(archive, tmp_path / archive.name)
    assert len(records := list(tmp_path.glob("*/*/run.json"))) >= 8
    for record in records:
        assert_opens_whole(record.parent)
