"""A folder of results: inputs are spared, and overwriting leaves the old results or the new ones whole."""

import errno
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from helpers import command
from hypothesis import given, settings
from hypothesis import strategies as st

import habitsim as hs
from habitsim.runs.disk import LOCK, files_in, locked
from habitsim.runs.folder import Output, claim, listed_files, mend

NAMES = ["rats.csv", "steps.csv", "figures/a.png", "figures/b.png", "parquet/steps/1.parquet", "report.html"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def publish(path, names, text):
    with claim(Output(path, overwrite=True), "") as folder:
        for name in names:
            (folder.stage / name).parent.mkdir(parents=True, exist_ok=True)
            (folder.stage / name).write_text(text)
        folder.publish({"format_version": 1})


def visible(path):
    found = {file.relative_to(path).as_posix(): file.read_text() for file in files_in(path)}
    return {name: text for name, text in found.items() if name != "run.json" and not name.startswith("unfinished/")}


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sets(st.sampled_from(NAMES)), st.sets(st.sampled_from(NAMES), min_size=1), st.integers(0, 16))
def test_a_kill_at_any_moment_leaves_one_whole_result(tmp_path_factory, old, new, failure):
    """The folder is copied before each rename, as a kill would leave it. One fails, so undoing is covered too."""
    root, replace, copies = tmp_path_factory.mktemp("kill"), Path.replace, []
    (path := root / "out").mkdir()
    (path / "notes.txt").write_text("mine")
    if old:
        publish(path, old, "old")
    wholes = [dict.fromkeys(names, text) | {"notes.txt": "mine"} for names, text in ((old, "old"), (new, "new"))]

    def watched(source, target):
        copies.append(
            shutil.copytree(
                path, root / str(len(copies)), ignore=shutil.ignore_patterns("*.lock"), copy_function=shutil.copy
            )
        )
        if len(copies) == failure:
            raise OSError(errno.EIO, "Input/output error")
        return replace(source, target)

    with pytest.MonkeyPatch.context() as patch, suppress(hs.HabitsimError):
        patch.setattr(Path, "replace", watched)
        publish(path, new, "new")
    assert visible(path) in wholes
    for copy in copies:
        assert not {"old", "new"} <= {*visible(copy).values()}
        assert not (copy / "run.json").exists() or visible(copy) in wholes
        mend(copy)
        assert visible(copy) in wholes and {*listed_files(copy)[1:], "notes.txt"} == {*visible(copy)}
        publish(copy, ["rats.csv"], "third")
        assert visible(copy) == {"rats.csv": "third", "notes.txt": "mine"} and not (copy / "unfinished").exists()


@pytest.mark.slow
def test_a_real_kill_in_the_swap_is_undone_by_loading():
    hs.run("two-step", rats=2, keep="rats", out="out")
    script = """
import os, pathlib, habitsim as hs
replace = pathlib.Path.replace
pathlib.Path.replace = lambda a, b: os._exit(9) if b == pathlib.Path("out/stats.csv") else replace(a, b)
hs.run("two-step", rats=3, keep="rats", out="out", overwrite=True)
"""
    assert subprocess.run([sys.executable, "-c", script], stdin=subprocess.DEVNULL).returncode == 9
    assert len(hs.load("out").rats) == len(pd.read_csv("out/rats.csv")) == 2
    assert len(hs.run("two-step", rats=3, keep="rats", out="out", resume=True).rats) == 3


def test_a_file_held_open_keeps_the_old_results_and_the_new_work(monkeypatch, capsys):
    hs.run("two-step", rats=2, out="out")
    before, replace = {file: file.read_bytes() for file in files_in(Path("out"))}, Path.replace

    def as_on_windows(source, target):
        if Path("out/stats.csv") in (source, target):
            raise PermissionError(errno.EACCES, "The file is in use")
        return replace(source, target)

    with Path("out/stats.csv").open(), monkeypatch.context() as patch:
        if os.name != "nt":
            patch.setattr(Path, "replace", as_on_windows)
        assert command("run two-step --rats 3 --out out --overwrite") == 1
    printed = capsys.readouterr().err
    assert "stats.csv" in printed and "Excel" in printed and "--resume" in printed
    assert {file: file.read_bytes() for file in before} == before
    assert command("run two-step --rats 3 --out out --resume") == 0 and len(hs.load("out").rats) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "replay two-step lab/steps.csv --out lab",
        "replay two-step lab --out ./lab/",
        "replay two-step data/steps.csv --out data",
        "fit two-step data/steps.csv --out data",
        "fit two-step data --out lab/../data",
        "fit two-step data/parquet/steps/*.parquet --out data",
        "fit two-step other/scores.csv --out other",
    ],
)
def test_no_command_replaces_its_input(line, capsys):
    hs.run("two-step", rats=1, trials=5, out="data")
    for copy in (Path("lab/steps.csv"), Path("other/scores.csv")):
        copy.parent.mkdir()
        shutil.copy("data/steps.csv", copy)
    before = {file: file.read_bytes() for file in files_in(Path())}
    assert command(f"{line} --overwrite") == 1 and "is the input" in capsys.readouterr().err
    assert {file: file.read_bytes() for file in files_in(Path())} == before


def test_an_input_may_sit_beside_its_results_and_a_strangers_file_is_kept():
    Path("lab").mkdir()
    hs.run("two-step", rats=1, trials=5).steps.to_csv("lab/steps.csv")
    mine = Path("lab/steps.csv").read_bytes()
    assert command("fit two-step lab/steps.csv --starts 1 --out lab --overwrite") == 0
    assert Path("lab/steps.csv").read_bytes() == mine
    assert command("run two-step --rats 1 --out lab --overwrite") == 0
    assert Path("lab/steps-kept-1.csv").read_bytes() == mine and not Path("lab/fits.csv").exists()


def test_what_macs_and_windows_leave_about_is_ignored(monkeypatch):
    def litter():
        for folder in [path for path in Path("out").rglob("*") if path.is_dir()] + [Path("out")]:
            for name in (".DS_Store", "._00000-000000000-000000001.parquet", "Thumbs.db"):
                (folder / name).write_bytes(b"\0")

    def fail(*_):
        litter()
        raise KeyboardInterrupt

    Path("out/unfinished").mkdir(parents=True)
    litter()
    with monkeypatch.context() as patch:
        patch.setattr(hs.Result, "publish", fail)
        assert command("run two-step --rats 2 --out out") == 130
    assert command("run two-step --rats 2 --out out --resume") == 0
    assert not any(Path(name).name.startswith((".", "Thumbs")) for name in hs.load("out").info["files"])
    assert hs.load("out").steps.equals(hs.run("two-step", rats=2).steps)


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS])
def test_a_drive_without_locks_works_and_still_keeps_a_second_run_out(code, monkeypatch):
    fcntl = pytest.importorskip("fcntl", reason="flock is POSIX")

    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", refuse)
    hs.run("two-step", rats=1, keep="rats", out="out")
    with locked(Path("out")), pytest.raises(hs.HabitsimError, match="Another run"):
        hs.report("out")


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_a_stale_lock_file_does_not_block_a_drive_without_flock(code, monkeypatch):
    fcntl = pytest.importorskip("fcntl", reason="flock is POSIX")
    output_directory = Path("out")
    output_directory.mkdir()
    (output_directory / LOCK).touch()

    def raise_unsupported(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", raise_unsupported)
    for _ in range(2):
        with locked(output_directory), pytest.raises(hs.HabitsimError, match="Another run"), locked(output_directory):
            pass


@pytest.mark.parametrize("name", ["données (2) #1 100%", "run-10:30"][: 1 if os.name == "nt" else 2])
def test_any_folder_name_works(name):
    steps = hs.run("two-step", rats=2, out=name).steps
    assert hs.report(name).steps.equals(steps) and len(hs.replay("two-step", name).likelihoods) == 2


def test_steps_that_were_replaced_are_not_passed_off_as_the_old_ones():
    old = hs.run("two-step", rats=1, out="out")
    time.sleep(0.01)
    hs.run("two-step", rats=1, seed=1, out="out", overwrite=True)
    with pytest.raises(hs.HabitsimError, match="replaced or deleted"):
        _ = old.steps
