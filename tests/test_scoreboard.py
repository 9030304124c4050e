"""The scoreboard's verdicts and shares, and the gallery's controls."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import ROOT, command
from scipy import stats

import habitsim as hs
from habitsim.judging import scorer
from habitsim.judging.verdicts import judge, phenomena_of
from habitsim.lab.catalogue import find_model
from habitsim.lab.protocol import Protocol
from habitsim.library import gallery
from habitsim.runs.shipping import ship

LEARNERS = ["context", "model-free", "model-based", "lcm", "timed-causes", "arbitration", "repetition"]
LEARNERS += ["pearce-hall", "mackintosh", "kalman"]


@pytest.mark.calibration
@pytest.mark.parametrize("name", sorted({*gallery()} - {"drug-as-context"}))
def test_a_phenomenon_vanishes_without_its_critical_manipulation(name):
    phenomena = phenomena_of(Protocol(name, "chance"))
    assert phenomena and all(each.removed_by and each.source for each in phenomena.values())
    for settings in {repr(each.removed_by): each.removed_by for each in phenomena.values()}.values():
        removed, blueprints = [claim for claim, each in phenomena.items() if each.removed_by == settings], {}
        for model in (
            ["model-free", "kalman"] if name == "second-order" else LEARNERS + ["network"] * (name == "transfer")
        ):
            # Among hundreds of small cohorts a few show an effect by chance, so a large, fresh one must confirm it.
            tries = (0, 16, 64), (1, 1024, 1024)
            cohorts = (judge(Protocol(name, model, settings, seed, blueprints), *rats) for seed, *rats in tries)
            assert not all(any(found[claim].verdict == "right" for claim in removed) for found in cohorts), model


def test_a_rat_that_learns_nothing_gets_nothing_right():
    result = hs.scoreboard("chance", draws=0, rats=32, jobs=1)
    assert len(result.phenomena) >= 40
    assert set(result.cells["verdict"]) == {"none"}


@pytest.mark.parametrize(
    ("model", "right", "not_right"),
    [
        ("model-free", ["blocking", "overexpectation", "overshadowing"], ["backward-blocking", "negative-patterning"]),
        ("kalman", ["backward-blocking", "recovery-from-overshadowing", "second-order"], ["biconditional"]),
        ("pearce-hall", ["latent-inhibition", "negative-transfer", "blocking"], ["backward-blocking"]),
        ("mackintosh", ["learned-predictiveness", "blocking", "latent-inhibition"], ["overexpectation"]),
        ("lcm", ["latent-inhibition", "discrimination"], ["spontaneous-recovery"]),
    ],
)
def test_theories_show_what_the_textbooks_say(model, right, not_right):
    cells = hs.scoreboard(model, right + not_right, draws=0, rats=32, jobs=1).cells
    assert cells["scenario"][cells["verdict"] == "right"].tolist() == right


class Rising(hs.Scenario):
    """The model-free rat expects 1 - (1 - learning_rate) ** trials."""

    trials = hs.Parameter(1, minimum=1, typical=(1, 2))

    def task(self):
        return hs.Task(rewards={"food": 1})

    def phases(self):
        paired = hs.Phase("training", hs.Pavlovian("tone", "food"), repeat=self.trials)
        return [paired, hs.Phase("test", hs.Pavlovian("tone"), learn=False)]

    def measures(self):
        return {"naive": hs.Expectation(first=1), "trained": hs.Expectation(phase="test")}

    def contrasts(self):
        def claim(name, score, expect, **more):
            return hs.Phenomenon(name, score, expect=expect, source="<b>ours</b>", **more)

        return [
            claim("rises", "trained", "positive", smallest=0.3),
            claim("falls", "trained", "negative"),
            claim("soars", "trained", "positive", smallest=0.64),
            claim("starts flat", "naive", "none", needs="rises"),
            claim("flat, but unproven", "naive", "none", needs="soars"),
            claim("stays flat", "trained", "none", needs="rises"),
            claim("rises, at two removes", "trained", "positive", needs="flat, but unproven"),
        ]


@pytest.mark.slow
def test_verdicts_and_shares_have_their_closed_forms(tmp_path):
    result = hs.scoreboard(["model-free", "model-free(learning_rate=0.7)"], Rising, draws=200, jobs=1, out=tmp_path)
    free, fixed = (rows.set_index("phenomenon") for _, rows in result.cells.groupby("model"))
    assert free["verdict"].tolist() == ["right", "wrong", "none", "right", "none", "wrong", "none"]
    assert free["estimate"]["rises"] == pytest.approx(0.4)
    # Of learning rates from 0.05 to 0.95, those above 0.64 pass after one trial, and those above 0.4 after two.
    assert free["share_right"]["soars"] == pytest.approx((0.31 + 0.55) / 2 / 0.9, abs=0.05)
    assert fixed["share_right"].tolist() == [1, 0, 1, 1, 1, 0, 1]
    assert result.standings[["right", "wrong", "none"]].to_numpy().tolist() == [[5, 2, 0], [2, 2, 3]]
    assert result.curves["value"].tolist() == pytest.approx([0, 0.4, 0, 0.7])
    page = (tmp_path / "report.html").read_text("utf-8")
    links = re.findall(r'href="#([^"]+)"', page)
    assert len(links) == 14 and all(f'id="{each}"' in page for each in links) and "<b>ours" not in page
    assert hs.report(tmp_path).cells.equals(result.cells)
    with pytest.raises(hs.HabitsimError, match="scoreboard"):
        hs.view(tmp_path)


def test_a_users_theory_is_scored_and_a_refusal_is_shown(tmp_path, capsys):
    (tmp_path / "mine.py").write_text("import habitsim as hs\nclass Mine(hs.ModelFree):\n    uses = ()\n")
    line = f"--model {tmp_path}/mine.py --scenario blocking --scenario second-order --draws 2 --out {tmp_path}/out"
    assert command(f"scoreboard {line}") == 0
    cells = hs.load(tmp_path / "out").cells
    assert cells["verdict"].tolist() == ["right", "cannot run"] and cells["draws"].tolist() == [2, 0]
    assert "Mine gets 1 of the 2 right" in capsys.readouterr().out


def test_it_resumes_and_runs_on_an_executor(tmp_path, monkeypatch):
    call = {"model": ["model-free", "kalman"], "scenario": ["blocking", "savings"], "draws": 2}
    whole, done, usual = hs.scoreboard(**call, jobs=1), [], scorer.Scorer.__call__

    def counted(self, job):
        done.append(job)
        if len(done) == 3:
            raise KeyboardInterrupt
        return usual(self, job)

    monkeypatch.setattr(scorer.Scorer, "__call__", counted)
    with pytest.raises(KeyboardInterrupt):
        hs.scoreboard(**call, jobs=1, out=tmp_path)
    with pytest.raises(hs.HabitsimError, match="draws was 2"):
        hs.scoreboard(**call | {"draws": 3}, out=tmp_path, resume=True)
    with ThreadPoolExecutor(1) as executor:
        resumed = hs.scoreboard(**call, out=tmp_path, resume=True, executor=executor)
    assert len(done) == 5 and resumed.cells.equals(whole.cells) and resumed.curves.equals(whole.curves)


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        (lambda: [hs.Phenomenon("a", "naive", expect="none", source="")], "needs= a contrast"),
        (lambda: [hs.Phenomenon("a", "naive", expect="none", source="", needs="a")], "must show one"),
        (lambda: [hs.Phenomenon("a", "naive", expect="positive", source="", needs="b")], "'b'"),
        (lambda: [hs.Phenomenon("a", "naive", expect="positive", source="")] * 2, "'a'"),
        (lambda: [hs.Phenomenon("a", "naive", expect="positive", source="", removed_by={"zz": 0})], "'zz'"),
        (lambda: [], "no Phenomenon"),
    ],
)
def test_a_claim_that_cannot_be_judged_is_refused(claims, cause):
    with pytest.raises(hs.HabitsimError, match=cause):
        hs.scoreboard("chance", type("Faulty", (Rising,), {"contrasts": lambda self: claims()}))


def test_a_difference_of_differences_is_welchs_test_of_four_means():
    result = hs.run("overtraining", "model-based", 8, overtraining=2, aversion_trials=5)
    cells = result.rats.groupby(["pairing", "training"])["pressing"]
    shares, row = cells.var().to_numpy() / 8, result.stats.set_index("contrast").loc["overtraining makes a habit"]
    estimate, df = cells.mean().to_numpy() @ [-1, 1, 1, -1], shares.sum() ** 2 / (shares**2 / 7).sum()
    assert (row["estimate"], row["ci_high"] - estimate) == pytest.approx(
        (estimate, stats.t.ppf(0.975, df) * np.sqrt(shares.sum()))
    )


def test_the_gallery_runs_by_name_and_by_file_alike():
    assert len(gallery()) == len(list((ROOT / "scenarios").glob("[!_]*.py")))
    assert hs.run("blocking", rats=2).rats.equals(hs.run(ROOT / "scenarios" / "blocking.py", rats=2).rats)


@pytest.mark.parametrize("keep", ["steps", "rats"])
def test_a_run_says_when_no_rat_opened_a_second_cause(keep):
    def said(model, **more):
        remarks = hs.run("discrimination", model, 3, keep=keep, **more).info["remarks"]
        return [each.split()[1] for each in remarks if "second cause" in each]

    assert said(["context", "lcm", "model-based", "model-free"]) == ["context"]
    assert said("context", alpha=1) == []


def test_a_users_compiled_theory_stays_compiled_on_a_worker(tmp_path):
    source = "import habitsim as hs\n@hs.compiled\nclass Mine(hs.ModelFree):\n    def rates(self): return 0.1, 0.1\n"
    (tmp_path / "mine.py").write_text(source)
    (tmp_path / "shipped").write_bytes(ship(find_model(tmp_path / "mine.py").cls))
    script = "import pickle; print(bool(vars(pickle.load(open('shipped', 'rb'))).get('_compiled')))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "True"


def test_a_value_that_a_subclass_assigns_is_not_drawn():
    still, long = type("Still", (hs.ModelFree,), {"learning_rate": 0.0}), type("Long", (Rising,), {"trials": 200})
    shares = hs.scoreboard([still, "model-free"], long, draws=5, jobs=1).cells.query("phenomenon == 'soars'")
    assert shares["share_right"].tolist() == [0, 1]


@pytest.mark.parametrize("typical", [(1, 30), (0.2, 0.8), (1, 2, 3), 5, (3, 2), ("a", "b")])
def test_a_typical_range_that_cannot_be_drawn_from_is_refused(typical):
    faulty = type("Faulty", (Rising,), {"trials": hs.Parameter(1, minimum=0, maximum=10, typical=typical)})
    with pytest.raises(hs.HabitsimError, match="typical range of trials"):
        hs.scoreboard("chance", faulty, draws=2, jobs=1)


def test_only_keeps_the_named_phenomena_and_their_verdicts():
    whole = hs.scoreboard("kalman", ["blocking", "latent-inhibition"], draws=2, rats=16, jobs=1).cells
    part = hs.scoreboard("kalman", only="Latent-inhibition", draws=2, rats=16, jobs=1)
    assert part.cells.to_dict("records") == whole.query("phenomenon == 'latent inhibition'").to_dict("records")
    assert "--only" in part.info["command"]
    with pytest.raises(hs.HabitsimError, match="Unknown phenomenon 'bloking'. Did you mean 'blocking'"):
        hs.scoreboard("kalman", only=["bloking"])
