"""Without h5py, as on Python 3.15, only the saving and loading of a hierarchical fit's draws is refused."""

import json
import sys

import pytest
from helpers import command

import habitsim as hs
from habitsim.commands import fit, result


@pytest.fixture(scope="module")
def steps():
    return hs.run("two-step", "model-free", rats=4, trials=20, jobs=1).steps


@pytest.fixture(autouse=True)
def remove_h5py(monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)


def test_a_fit_that_would_save_draws_is_refused_before_any_work(steps, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fit, "Study", lambda *arguments, **options: pytest.fail("work began"))
    steps.to_csv("data.csv")
    assert command("fit two-step data.csv --hierarchical") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "Python 3.14" in line
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


@pytest.mark.slow
def test_a_fit_in_memory_and_the_commands_that_need_no_draws_work(steps, tmp_path, monkeypatch):
    fitted = hs.fit("two-step", steps, "model-free", free=["beta"], hierarchical=True, ess=100, jobs=1)
    assert fitted.draws["model-free"]["beta"].shape[2] == 4
    with pytest.raises(hs.HabitsimError, match="Python 3.14"):
        fitted.save(tmp_path / "refused")
    assert not (tmp_path / "refused").exists()

    with monkeypatch.context() as patch:  # a result from Python 3.14, less the files that cannot be read here
        patch.setattr(result, "require_draw_storage", lambda: None)
        patch.setattr(result, "write_draws", lambda *arguments: None)
        saved = fitted.save(tmp_path / "saved").folder
    assert "population" in json.loads((saved / "run.json").read_bytes())
    with pytest.raises(hs.HabitsimError, match="Python 3.14"):
        hs.load(saved)
    redrawn = hs.report(saved)
    assert redrawn.population["estimate"].tolist() == fitted.population["estimate"].tolist()
    with pytest.raises(hs.HabitsimError, match="Python 3.14"):
        redrawn.draws["model-free"]
    assert len(hs.power("two-step", [4], 10, population=saved, jobs=1).power)
