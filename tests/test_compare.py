"""Data beside theories, fits to scores and means, and the public data sets."""

import numpy as np
import pandas as pd
import pytest
from helpers import command, public, scenario
from scipy import stats

import habitsim as hs

SAME = {"context": "same", "particles": 100}


@pytest.fixture(scope="module")
def run():
    return hs.run("devaluation", rats=12, seed=5, **SAME)


def of(table, source):
    return table[table["source"] == source].drop(columns="source").reset_index(drop=True)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["steps", "rats", "summary"])
def test_what_goes_out_comes_back_in(run, form, tmp_path):
    run.save(tmp_path)
    result = hs.compare("devaluation", tmp_path / f"{form}.csv", rats=12, seed=5, particles=100)
    keys, columns = ["pairing", "training", "measure"], ["n", "mean", "sem", "ci_low"]
    for source in ("data", "context"):
        found = of(result.summary, source).merge(run.summary, on=keys, suffixes=("", "_run"))
        assert len(found) == len(run.summary)
        assert found[columns].to_numpy(float) == pytest.approx(
            found.filter(regex="^(n|mean|sem|ci_low)_run").to_numpy(float)
        )
        own = of(result.stats, source)
        assert own["contrast"].tolist() == run.stats["contrast"].tolist()
        assert own["statistic"].to_numpy(float) == pytest.approx(run.stats["statistic"].to_numpy(), nan_ok=True)
    assert result.beside["context"].to_numpy() == pytest.approx(result.beside["data"].to_numpy())


def test_a_papers_means_are_tested_as_far_as_they_can_be(tmp_path):
    (tmp_path / "paper.csv").write_text(
        "Table 2\nGroup;Measure;Mean;SD;N\n"
        "1-day;Devaluation index;0,943;1,77;59\n3-day;devaluation index;0,591;1,49;68\n"
    )
    assert command(f"compare human-habit {tmp_path}/paper.csv --model model-free --rats 3 --out {tmp_path}/out") == 0
    welch = of(hs.load(tmp_path / "out").stats, "data").iloc[1]
    expected = stats.ttest_ind_from_stats(0.943, 1.77, 59, 0.591, 1.49, 68, equal_var=False)
    assert (welch["statistic"], welch["p"]) == pytest.approx(tuple(expected))
    paired = pd.DataFrame({"measure": ["cs_plus", "cs_minus"], "mean": [12, 7.5], "sem": 1.2, "n": 24})
    row = of(hs.compare("human-pit", paired, "model-free", 3).stats, "data").iloc[0]
    assert row["estimate"] == 4.5 and np.isnan(row["p"]) and "Not tested" in row["note"]


def test_a_measure_of_the_models_columns_is_left_out_and_a_custom_one_is_kept():
    measures = {"pressed": hs.Custom(lambda steps: (steps["action"] == "press").sum()), "sure": hs.Mean("p_action")}
    design = scenario({"s": {"press": "end", "wait": "end"}}, {"end": 0}, [hs.Phase("p", hs.Trial("s") * 5)], measures)
    run = hs.run(design, "chance", 3)
    result = hs.compare(design, run.steps, "chance", 3)
    assert of(result.rats, "data")["pressed"].tolist() == run.rats["pressed"].tolist()
    assert "The data do not give sure." in result.info["remarks"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda run: run.rats.assign(lever_test=[1] * 47 + [2]), "Row 48: lever_test is 2, which is above"),
        (
            lambda run: run.rats.astype({"pairing": str}).replace("unpaired", "control"),
            "Row 3: Unknown pairing 'control'",
        ),
        (lambda run: pd.concat([run.rats, run.rats[:1]]), "Row 49: rat '1' has another row"),
        (lambda run: run.summary.assign(sem=-1), "Row 1: sem is -1, which is negative"),
        (lambda run: run.summary.replace("lever_test", "pressing"), "Row 1: Unknown measure 'pressing'"),
        (lambda run: pd.concat([run.rats.assign(model=name) for name in "ab"]), "several models"),
    ],
)
def test_bad_scores_are_reported_with_their_row(run, change, message):
    with pytest.raises(hs.HabitsimError, match=message):
        hs.compare("devaluation", change(run))


def coin():
    """The share of presses is the logistic of `bias`, for a model that learns nothing."""
    phases = [hs.Phase("p", hs.Trial("s") * 100)]
    return scenario({"s": {"press": "end", "wait": "end"}}, {"end": 0}, phases, {"share": hs.Rate("press")})


def test_a_fit_to_a_mean_has_the_interval_of_its_error():
    means = pd.DataFrame({"mean": [0.7], "sem": 0.03, "n": 10})
    row = hs.fit(coin(), means, "chance", free="bias", rats=1000).fits.iloc[0]
    shares = 1 / (1 + np.exp(-row[["bias_ci_low", "bias", "bias_ci_high"]].to_numpy(float)))
    low, high = stats.t.interval(0.95, 9, 0.7, 0.03)
    assert shares == pytest.approx([low, 0.7, high], abs=0.008)
    assert row["log_likelihood"] == pytest.approx(stats.norm.logpdf(0, 0, 0.03), abs=0.05)


@pytest.mark.calibration
@pytest.mark.parametrize("form", ["rats", "summary"])
def test_parameters_are_recovered_from_scores_and_means(form, tmp_path):
    fixed = {"freezing_baseline": 0.2, "freezing_carry_over": 0.5, "probe": "recovery"}
    data = hs.run("gradual-extinction", "model-free", 60, learning_rate=0.15, freezing_scale=0.9, **fixed)[form]
    result = hs.fit("gradual-extinction", data, "model-free", rats=150, starts=1, out=tmp_path, jobs=1, **fixed)
    own, chance = result.fits.to_dict("records")
    assert (own["learning_rate"], own["freezing_scale"]) == pytest.approx((0.15, 0.9), rel=0.25)
    assert own["chi_squared"] < 25 and chance["chi_squared"] > 200 and "no effect: trace" in own["flag"]
    for call in (
        lambda: hs.replay("gradual-extinction", data),
        lambda: hs.fit("gradual-extinction", data, hierarchical=True),
    ):
        with pytest.raises(hs.HabitsimError, match="needs trials, blocks or sessions"):
            call()


def recorded(name):
    result = hs.compare(name, public(name), "model-free", 2)
    return of(result.summary, "data").set_index("measure"), of(result.stats, "data")


def test_the_rats_freezing():
    summary, tests = recorded("gradual-extinction")
    assert summary["mean"]["return_of_fear"].round(3).tolist() == [0.098, -0.050, 0.126]
    assert tests.iloc[0][["df_effect", "df", "statistic"]].tolist() == pytest.approx([2, 44, 3.92], abs=0.005)


def test_the_peoples_pressing():
    summary, tests = recorded("human-habit")
    index = summary.loc["devaluation_index"]
    assert index["mean"].round(3).tolist() == [0.943, 0.591] and index["n"].tolist() == [59, 68]
    assert (index["sem"] * np.sqrt(index["n"])).round(2).tolist() == [1.77, 1.49]
    assert tests["statistic"].round(2).tolist() == [5.20, 1.20] and tests["df"].round(1).tolist() == [126, 114]


def test_the_peoples_grips():
    summary, tests = recorded("human-pit")
    assert summary["mean"].round(2).tolist() == [12.06, 7.54, 7.60]
    assert tests.iloc[0][["df", "statistic", "effect_size"]].tolist() == pytest.approx([23, 3.69, 0.75], abs=0.005)


def test_a_site_with_twelve_blocks_a_run_reads_as_it_is():
    cues, rows = ["Valued", "Devalued", "Rest"] * 4, []
    for run, blocks in ((1, 12), (2, 12), (3, 9)):
        for trial, cue in enumerate(cues[:blocks], start=1):
            rate = {"Valued": 4, "Devalued": 3 if run < 3 else 1, "Rest": 0}[cue] + (run == 1) * (cue != "Rest")
            seconds = 40 if trial < 3 and run < 3 else 20
            rows.append(
                (
                    7,
                    1,
                    run,
                    trial,
                    cue,
                    "post" if run == 3 else "pre",
                    "1-day",
                    rate,
                    int(run < 3 and rate > 0),
                    rate * seconds,
                )
            )
    names = ["ID", "session", "run", "trial", "cue", "prepost", "group", "pressFreq", "nRewards", "nResponse"]
    data = pd.DataFrame(rows, columns=names)
    assert of(hs.compare("human-habit", data, "model-free", 2).rats, "data")[
        "devaluation_index"
    ].item() == pytest.approx(2)
    assert hs.replay("human-habit", data, "model-free").steps["trials"][:6].tolist() == [20, 20, 1, 10, 10, 1]
    data.loc[4, "nResponse"] = -1
    with pytest.raises(hs.HabitsimError, match="Row 5: nresponse is '-1'"):
        hs.compare("human-habit", data)


@pytest.mark.calibration
def test_the_network_rat_finds_transfer_in_grips_where_it_is():
    steps = hs.run("human-pit", rats=2, grips_scale=25.0, grips_baseline=3.0).steps
    fits = hs.fit("human-pit", steps, jobs=1, histories=2).fits.query("model == 'network'")
    assert fits["grips_scale"].to_numpy() == pytest.approx([25, 25], rel=0.3)
    assert (fits["log_likelihood"] > fits["chance_log_likelihood"] + 10).all()


class Freezing(hs.Scenario):
    model = "model-free"
    group = hs.Factor("a", "b")
    freezing = hs.Recorded("proportion")

    def task(self):
        return hs.Task(rewards={"shock": -1})

    def phases(self):
        return [hs.Phase("test", hs.Pavlovian("tone", "shock") * 3, sessions=2)]

    def measures(self):
        return {"whole": hs.Mean("freezing"), "daily": hs.Mean("freezing", by="session")}

    def contrasts(self):
        return [hs.Difference("whole", group=("a", "b"))]


@pytest.mark.parametrize("lacking", [1, 3, 4, 6])
@pytest.mark.parametrize("form", ["rows left out", "cells left empty"])
def test_a_mean_over_a_trial_that_was_not_scored_is_left_empty(lacking, form):
    steps = hs.run(Freezing, rats=1, group="a").steps
    kept = steps["trial"] != lacking
    data = steps[kept][["rat", "group", "trial", "freezing"]]
    data = data if form == "rows left out" else steps.assign(freezing=steps["freezing"].where(kept))
    other = 2 if lacking <= 3 else 1
    beside = hs.compare(Freezing, data, rats=2).beside.set_index("what")["data"]
    assert beside.to_dict() == pytest.approx({f"daily_{other}": steps["freezing"][steps["session"] == other].mean()})


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"rat": ["x"], "phase": "test", "session": 1, "daily": 0.5}, "a column phase cannot"),
        ({"measure": ["whole"], "phase": "test", "mean": 0.5, "sem": 0.1}, "a column phase cannot"),
        ({"measure": ["whole"], "mean": 0.5, "ci_low": 0.1, "ci_high": 0.1}, "not between its ci_low"),
        ({"rat": ["x", "y", "Mean"], "whole": 0.5}, "'Mean' looks like a summary"),
    ],
)
def test_scores_that_would_be_misread_are_refused(table, cause):
    with pytest.raises(hs.HabitsimError, match=cause):
        hs.compare(Freezing, pd.DataFrame(table).assign(group="a"), rats=2)


def test_means_of_uneven_groups_get_welchs_test():
    means = pd.DataFrame(
        {"group": ["a", "b"], "measure": "whole", "mean": [0.3, 0.2], "sd": [0.06, 0.094], "n": [9, 16]}
    )
    expected = stats.ttest_ind_from_stats(0.3, 0.06, 9, 0.2, 0.094, 16, equal_var=False).pvalue
    assert of(hs.compare(Freezing, means, rats=2).stats, "data")["p"].item() == pytest.approx(expected)
