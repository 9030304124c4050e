"""What makes code compile again, and what the cache of machine code survives."""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, scenario
from numba.core import caching
from pandas.testing import assert_frame_equal

import habitsim as hs
from habitsim.compiling import cache
from habitsim.compiling.driver import _entries
from habitsim.fingerprint import Fingerprint, package_digest
from habitsim.minds import MODELS


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(caching.config, "CACHE_DIR", str(tmp_path))
    cache._find_cache_directory.cache_clear()
    yield tmp_path
    cache._find_cache_directory.cache_clear()


def double_first(values):
    return 2 * values[0]


def call_cached(key="key"):
    """Call a new dispatcher, and return whether it found its machine code on disk."""
    dispatcher = cache.compile_cached(double_first, globals(), key)
    assert dispatcher(np.ones(1)) == 2
    return bool(dispatcher.stats.cache_hits)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_file_is_replaced(pattern, cache_directory):
    call_cached()
    (file,) = cache_directory.rglob(pattern)
    file.write_bytes(file.read_bytes()[:20])
    assert [call_cached(), call_cached()] == [False, True]


def test_no_writable_directory_is_no_error(cache_directory, monkeypatch):
    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    assert [call_cached(), call_cached()] == [False, False]


def test_the_cache_is_bounded_and_keeps_what_was_used_last(cache_directory, monkeypatch):
    def measure_cache():
        return sum(file.stat().st_size for file in cache_directory.rglob("*.nb?"))

    call_cached("built-in")
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", int(3.5 * measure_cache()))
    for edit in range(6):
        for file in cache_directory.rglob("*.nb?"):  # a file system's clock may be coarse
            os.utime(file, (time.time(), file.stat().st_mtime - 10))
        assert call_cached("built-in")
        call_cached(f"edit {edit}")
        assert measure_cache() <= cache.MAX_CACHE_BYTES
    assert [call_cached("edit 5"), call_cached("edit 0")] == [True, False]


@pytest.fixture
def package_copy(tmp_path):
    shutil.copytree(ROOT / "habitsim", tmp_path / "habitsim", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path / "habitsim"


def run_python(code, directory, **environment):
    command = [sys.executable, "-c", code]
    completed = subprocess.run(command, cwd=directory, env=os.environ | environment, capture_output=True, text=True)
    assert completed.returncode == 0, completed.stderr
    return completed.stdout.strip()


@pytest.mark.slow
def test_editing_the_packages_documentation_compiles_nothing_and_editing_its_code_does(package_copy):
    code = "import numpy, habitsim; f = habitsim.draw_uniform; f(numpy.ones(1, 'u8')); print(len(f.stats.cache_hits))"
    file = package_copy / "minds/streams.py"

    def is_cached_after_edit(old, new):
        assert old in (source := file.read_text("utf-8"))
        file.write_text(source.replace(old, new), "utf-8")
        return run_python(code, package_copy.parent) == "1"

    assert not is_cached_after_edit("", "")
    assert is_cached_after_edit('"""A draw strictly between 0 and 1."""', "# A comment.\n")
    assert is_cached_after_edit('"""Random numbers for', '"""Random\n\nnumbers for')
    assert not is_cached_after_edit("np.uint64(27)", "np.uint64(26)")


def test_a_wheels_layout_has_the_digest_of_a_clone(package_copy):
    shutil.copytree(ROOT / "scenarios", package_copy / "gallery")
    code = "from habitsim.fingerprint import package_digest; print(package_digest())"
    assert run_python(code, package_copy.parent) == package_digest()
    (package_copy / "limits.py").write_text("", "utf-8")
    assert run_python(code, package_copy.parent) != package_digest()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lambda a, b: a - b, lambda b, a: b - a),
        (lambda a, b: a - b, lambda a, *, b: a - b),
        (lambda a: a, lambda *a: a),
        (np.zeros(2), np.zeros(2, int)),
        ((1, 2), [1, 2]),
        ([{"a": 1}, {}], [{}, {"a": 1}]),
        (np.zeros(1, [("a", int)]), np.zeros(1, [("b", int)])),
        (staticmethod(double_first), classmethod(double_first)),
    ],
)
def test_values_that_behave_differently_have_different_fingerprints(first, second):
    assert Fingerprint(first).digest() != Fingerprint(second).digest()


@pytest.mark.slow
def test_one_compilation_serves_large_layouts_of_any_size():
    @hs.compiled
    class ByName(hs.Model):
        def action_probabilities(self, trial, moves):
            state, action = self.layout.moves[moves[0]]
            if action != "left" or "end" not in self.layout.states:
                return np.array([1.0, 0.0])
            left = self.layout.states.index(state) / len(self.layout.states)
            return np.array([left, 1 - left])

    signature_counts = []
    for state_count in (20, 100, 499):
        names = [*(f"state {index}" for index in range(state_count)), "end"]
        choices = {name: {"left": names[index + 1], "right": names[index + 1]} for index, name in enumerate(names[:-1])}
        experiment = scenario(choices, {"end": 1}, [hs.Phase("maze", hs.Trial(names[0]))])
        cohort = hs.Cohort(experiment, ByName, rats=1)
        cohort.run_model()
        assert not cohort.runner.fallback_reason
        assert cohort.tables.steps["p_choose_left"].tolist() == pytest.approx(np.arange(state_count) / len(names))
        signature_counts.append(sum(len(entry.signatures) for entry in _entries.values()))
    assert len(set(signature_counts)) == 1


@pytest.mark.slow
def test_every_built_in_theory_gives_the_same_rats_without_the_compiler(tmp_path):
    code = f"""
import warnings, habitsim as hs
warnings.simplefilter("error")
for model in {list(MODELS)}:
    settings = {{"particles": 64}} if model == "network" else {{}}
    hs.run("blocking", model, rats=1, jobs=1, **settings).steps.to_pickle(model + ".pkl")
"""
    run_python(code, tmp_path, NUMBA_DISABLE_JIT="1")
    for model in MODELS:
        settings = {"particles": 64} if model == "network" else {}
        expected = hs.run("blocking", model, rats=1, jobs=1, **settings).steps
        assert_frame_equal(pd.read_pickle(tmp_path / f"{model}.pkl"), expected, rtol=1e-6, obj=model)
