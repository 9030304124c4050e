"""Long runs: the same tables from any workers, and a clean end to every kind of failure."""

import errno
import os
import pkgutil
import shlex
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from helpers import command
from pandas.testing import assert_frame_equal

import habitsim as hs
from habitsim.runs import dispatch
from habitsim.runs.disk import locked

pytestmark = pytest.mark.slow

needs_dask = pytest.mark.skipif(
    os.name == "nt" and "WINEPREFIX" in os.environ,
    reason="Dask waits for ever on Wine's clock to tick as Windows' does",
)

# Its measure stalls or fails on the last rats while a flag file exists, so a run can be caught at a known point.
EXPERIMENT = """
import os, pathlib, time
import habitsim as hs
from odds import FOOD

def total(rows):
    if rows.empty: import later
    while rows["rat"].iloc[0] > 20 and os.path.exists({folder!r} + "/stall"):
        pathlib.Path({folder!r}, f"stalled-{{os.getpid()}}").touch()
        time.sleep(0.05)
    if rows["rat"].iloc[0] > 20 and os.path.exists({folder!r} + "/fail"):
        raise RuntimeError("boom")
    return rows["reward"].sum()

class Mine(hs.Scenario):
    def task(self):
        return hs.Task({{"lever": {{"press": hs.chance(FOOD, "food", "no"), "wait": "no"}}}}, {{"food": 1, "no": 0}})
    def phases(self):
        return [hs.Phase("p", hs.Trial("lever"), repeat=20)]
    def measures(self):
        return {{"total": hs.Custom(total)}}
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A folder with a user's scenario, which imports a file beside it."""
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/odds.py").write_text("FOOD = 0.5")
    (tmp_path / "mine/later.py").write_text("K = 1")
    (tmp_path / "mine/study.py").write_text(EXPERIMENT.format(folder=str(tmp_path)))
    monkeypatch.chdir(tmp_path)
    return tmp_path


LINE = "run mine/study.py --rats 40 --out out"


def assert_matches_a_plain_run(result):
    plain = hs.run("mine/study.py", rats=40, jobs=1)
    for name in ("rats", "steps", "summary"):
        assert_frame_equal(result[name], plain[name], check_exact=True)


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_two_jobs_and_a_users_executor_give_the_same_tables(study):
    assert_matches_a_plain_run(hs.run("mine/study.py", rats=40, jobs=2, out="out"))
    with ThreadPoolExecutor(2) as pool:
        assert_matches_a_plain_run(hs.run("mine/study.py", rats=40, executor=pool))
        assert pool._threads


def test_a_class_that_no_worker_can_import_runs_on_workers():
    notebook = {"__name__": "__main__", "hs": hs}
    exec(
        "class Greedy(hs.Planner):\n def action_probabilities(self, v, moves): return [1.0] + [0.0] * (len(moves) - 1)",
        notebook,
    )
    assert hs.run("two-step", notebook["Greedy"], rats=6, jobs=2).steps["p_action"].eq(1).all()


@needs_dask
def test_a_dask_cluster_gives_the_same_tables(study, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("cluster")
    script = (
        "import sys, distributed\n"
        "if __name__ == '__main__':\n"
        "    with distributed.LocalCluster(n_workers=2, host='127.0.0.1', dashboard_address=None) as c:\n"
        "        print(c.scheduler_address, flush=True); sys.stdin.readline(); print(c.scheduler.n_tasks)\n"
    )
    (elsewhere / "serve.py").write_text(script)
    with subprocess.Popen([sys.executable, "serve.py"], cwd=elsewhere, stdin=-1, stdout=-1, text=True) as cluster:
        code = command(f"{LINE} --cluster {cluster.stdout.readline().strip()}")
        tasks, _ = cluster.communicate("\n")
    assert code == 0 and int(tasks) > 0
    assert_matches_a_plain_run(hs.load("out"))


@pytest.mark.parametrize(
    ("blow", "code", "message"),
    [
        pytest.param("ctrl-c", 130, "Interrupted", marks=pytest.mark.skipif(os.name == "nt", reason="needs killpg")),
        ("kill worker", 1, "A worker died"),
        ("kill parent", 15 if os.name == "nt" else -9, ""),
    ],
)
def test_an_interrupted_run_ends_cleanly_and_resumes(study, blow, code, message):
    (study / "stall").touch()
    line = [sys.executable, "-m", "habitsim", *shlex.split(LINE), "--jobs", "2"]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and would pass that on
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, start_new_session=True) as run:
        try:
            worker = int(wait_for(lambda: list(study.glob("stalled-*")))[0].name.split("-")[1])
            family = psutil.Process(run.pid).children(recursive=True)
            assert worker in [child.pid for child in family]
            saved = {
                path.name: path.stat().st_mtime_ns for path in study.glob("out/unfinished/parquet/steps/*.parquet")
            }
            with pytest.raises(hs.HabitsimError, match="Another run"):
                hs.run("two-step", out="out", overwrite=True)
            if blow == "ctrl-c":
                os.killpg(run.pid, signal.SIGINT)
            else:
                psutil.Process(worker if blow == "kill worker" else run.pid).kill()
            printed = run.communicate(timeout=60)[1]
        finally:
            (study / "stall").unlink()
    assert run.returncode == code and message in printed and "Traceback" not in printed
    assert blow == "kill parent" or ("--resume" in printed and printed.count("\n") == 1)
    wait_for(
        lambda: not any(psutil.pid_exists(child.pid) and child.status() != psutil.STATUS_ZOMBIE for child in family)
    )
    with pytest.raises(hs.HabitsimError, match="did not finish"):
        hs.load("out")
    assert command(f"{LINE} --resume") == 0
    assert_matches_a_plain_run(hs.load("out"))
    first = min(saved)
    assert (study / "out/parquet/steps" / first).stat().st_mtime_ns == saved[first]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_users_exception_names_its_line_and_resuming_checks_for_changes(study, jobs, capsys):
    (study / "fail").touch()
    assert command(f"{LINE} --jobs {jobs}") == 1
    assert "study.py, line 12: RuntimeError: boom" in capsys.readouterr().err
    (study / "fail").unlink()
    for extra, complaint in {
        "": "unfinished run",
        "--resume --seed 1": "seed was 0",
        "--resume --set beta=1": "settings",
    }.items():
        assert command(f"{LINE} {extra}") == 1 and complaint in capsys.readouterr().err
    for name, old, new in (
        ("study.py", ".sum()", ".mean()"),
        ("study.py", "def total", "#\ndef total"),
        ("odds.py", "5", "5 #"),
        ("later.py", "1", "2"),
    ):
        source = (file := study / "mine" / name).read_text()
        file.write_text(source.replace(old, new))
        assert command(f"{LINE} --resume") == 1 and f"{name} has changed" in capsys.readouterr().err
        file.write_text(source)
    assert command(f"{LINE} --resume") == 0
    assert_matches_a_plain_run(hs.load("out"))


@pytest.mark.parametrize("writes", [3, 6, 10, 13, 16])
def test_a_full_disk_loses_neither_finished_chunks_nor_earlier_results(study, monkeypatch, writes):
    earlier = hs.run("two-step", rats=2, keep="rats", out="out")
    allowed = iter(range(writes))

    def sync(_):
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        patch.setattr(dispatch, "BYTES_IN_A_CHUNK", 40_000)
        with pytest.raises(hs.HabitsimError, match="No space left"):
            hs.run("mine/study.py", rats=40, out="out", overwrite=True)
    assert list(study.glob("out/unfinished/chunks/*.parquet")) and not list(study.rglob("*.tmp"))
    assert_frame_equal(hs.load("out").rats, earlier.rats)
    assert_matches_a_plain_run(hs.run("mine/study.py", rats=40, out="out", resume=True))
    assert_matches_a_plain_run(hs.load("out"))


def test_a_report_is_not_redrawn_under_a_running_study(tmp_path):
    hs.run("two-step", rats=2, keep="rats", out=tmp_path)
    with locked(tmp_path), pytest.raises(hs.HabitsimError, match="Another run"):
        hs.report(tmp_path)


NOTEBOOK = """
from types import SimpleNamespace
import numpy as np, pandas as pd, habitsim as hs
from habitsim.library.two_step import TwoStep
CONFIG, TABLE, NOISE = SimpleNamespace(window=5), pd.DataFrame({"scale": [2.0]}), np.random.default_rng()
class Mine(TwoStep):
    def contrasts(self):
        return []
    def measures(self):
        return {"m": hs.Custom(lambda rows: NOISE and rows["reward"][-CONFIG.window:].mean() * TABLE["scale"][0])}
"""


def interrupt(*_):
    raise KeyboardInterrupt


def test_a_notebooks_class_resumes_unless_it_or_anything_that_it_uses_has_changed(tmp_path, monkeypatch):
    def run(cell, **options):
        exec(cell, namespace := {"__name__": "__main__"})
        return hs.run(namespace["Mine"], rats=2, out=tmp_path, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(hs.Result, "publish", interrupt)
        run(NOTEBOOK)
    for edit in (("window=5", "window=6"), ("[2.0]", "[3.0]"), (".mean()", ".sum()")):
        with pytest.raises(hs.HabitsimError, match="code has changed"):
            run(NOTEBOOK.replace(*edit), resume=True)
    assert run(NOTEBOOK + "OTHER = 1", resume=True).rats.equals(run(NOTEBOOK, overwrite=True).rats)


@pytest.mark.parametrize(
    ("line", "job", "jobs"),
    [
        ("fit two-step data.csv --starts 1", "habitsim.fitting.single:Method.__call__", 8),
        ("replay two-step data.csv", "habitsim.commands.replay:_replay_one", 8),
        ("recover two-step --rats 2 --starts 1 --set trials=30", "habitsim.fitting.single:Method.__call__", 8),
    ],
)
def test_work_on_data_resumes_where_it_stopped(line, job, jobs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    hs.run("two-step", rats=4, trials=30).steps.to_csv("data.csv")
    line += " --model hybrid --model model-free --jobs 1"
    assert command(f"{line} --out whole") == 0
    work, calls = pkgutil.resolve_name(job), []
    monkeypatch.setattr("habitsim.fitting.single.MOST_AT_ONCE", 1)  # which must not change a digit either

    def counted(*arguments):
        calls.append(1)
        return interrupt() if len(calls) == 6 else work(*arguments)

    monkeypatch.setattr(job.replace(":", "."), counted)
    assert command(f"{line} --out out") == 130 and "--resume" in capsys.readouterr().err
    assert command(f"{line} --out out --resume --histories 5") == 1 and "Cannot resume" in capsys.readouterr().err
    if "data.csv" in line:
        data = (file := tmp_path / "data.csv").read_bytes()
        file.write_bytes(data + b"\n")
        assert command(f"{line} --out out --resume") == 1 and "data.csv has changed" in capsys.readouterr().err
        file.write_bytes(data)
    assert command(f"{line} --out out --resume") == 0 and len(calls) == jobs + 1
    for name in (name for name in hs.load("whole").info["files"] if name.endswith(".csv")):
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes(), name


SCHEDULER = """
import os, sys, distributed
if __name__ == "__main__":
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    cluster = distributed.LocalCluster(n_workers=int(sys.argv[1]), **options)
    import habitsim.fingerprint
    habitsim.fingerprint.package_digest = lambda: "another version"
    print(cluster.scheduler_address, flush=True)
    sys.stdin.readline()
    os._exit(0)
"""


@needs_dask
@pytest.mark.parametrize(
    ("workers", "lines"), [(0, ["has no workers", "Dask scheduler at tcp"]), (1, ["another version of habitsim"])]
)
def test_a_faulty_cluster_gets_one_line_for_each_fault(study, workers, lines):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SCHEDULER, str(workers)], **pipes) as cluster:
        line = [sys.executable, "-m", "habitsim", *LINE.split(), "--cluster", cluster.stdout.readline().strip()]
        with subprocess.Popen(line, stderr=subprocess.PIPE, **pipes) as run:
            printed = [next(each for each in run.stderr if "Compiling" not in each)]
            cluster.communicate("\n")
            printed += run.communicate(timeout=120)[1].splitlines()
    assert (
        run.returncode == 1 and len(printed) == len(lines) and all(map(str.__contains__, printed, lines, strict=True))
    ), printed
