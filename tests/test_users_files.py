"""Each experiment's file gets its own helper modules, as they are now."""

import importlib
import sys

import pytest

import habitsim as hs

EXPERIMENT = """
import habitsim as hs
{top}
class Lever(hs.Scenario):
    model = "model-free"
    def task(self):
        {inside}
        return hs.Task({{"lever": {{"press": "food"}}}}, {{"food": REWARD}})
    def phases(self): return [hs.Phase("p", hs.Trial("lever"))]
    def measures(self): return {{"reward": hs.Mean("reward")}}
"""


def write(folder, helper, reward, top="", inside=""):
    (folder / helper).parent.mkdir(parents=True, exist_ok=True)
    (folder / helper).write_text(f"REWARD = {reward}")
    (folder / "lever.py").write_text(EXPERIMENT.format(top=top, inside=inside))
    return folder / "lever.py"


def reward(file):
    return hs.run(file, rats=1).rats["reward"][0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("helper", "imports"),
    [
        ("common.py", {"top": "from common import REWARD"}),
        ("common.py", {"inside": "from common import REWARD"}),
        ("common/values.py", {"top": "from common.values import REWARD"}),
        ("lib/common.py", {"top": "import sys; sys.path.insert(0, __file__[:-8] + 'lib'); from common import REWARD"}),
    ],
)
def test_two_experiments_keep_their_own_helpers_and_edits_take_effect(helper, imports, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    first, second = (write(tmp_path / name, helper, value, **imports) for name, value in (("a", 1), ("b", 2)))
    assert [reward(first), reward(second), reward(first)] == [1, 2, 1]
    assert reward(write(tmp_path / "a", helper, 3, **imports)) == 3 and "common" not in sys.modules


def test_a_module_that_the_user_imported_elsewhere_is_neither_used_nor_disturbed(tmp_path, monkeypatch):
    (tmp_path / "common.py").write_text("REWARD = 9")
    monkeypatch.syspath_prepend(tmp_path)
    theirs = importlib.import_module("common")
    try:
        assert reward(write(tmp_path / "a", "common.py", 1, "from common import REWARD")) == 1
    finally:
        assert sys.modules.pop("common") is theirs


def test_a_helper_that_an_installed_module_would_hide_is_refused(tmp_path):
    with pytest.raises(hs.HabitsimError, match="line 3: statistics.py has the name of an installed module"):
        reward(write(tmp_path, "statistics.py", 1, "from statistics import *"))
