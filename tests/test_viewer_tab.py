"""What a tab of the live page opens, and what its controls do, without a browser."""

import importlib.util
import json
import re
import shlex
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from pages import FILE, LEVER, MODEL_FILE, REWARDS, assert_draws, change, life, moment, panels, tab_of, text

import habitsim as hs
from habitsim.cli import execute
from habitsim.commands.view import choose_opening, first_tab
from habitsim.lab import users_files
from habitsim.library import SCENARIOS, gallery
from habitsim.viewer.tab import Tab

MARKED = "\nopen(__file__ + '.ran', 'w').close()"


@pytest.fixture
def here(tmp_path, monkeypatch):
    (folder := tmp_path / "here").mkdir()
    monkeypatch.chdir(folder)
    return folder


def notice(tab):
    return tab.sides[0].notice


def fault(tab):
    return tab.view()["fault"]["text"]


REQUESTS = [
    *(("step", count) for count in (1, -1, 40)),
    *(("phase", forward) for forward in (True, False)),
    ("ask", "lever", {"lever": 2}),
    *(("change", "model", model) for model in ("context", "model-free")),
    *(("change", "beside", kind) for kind in ("", "rat", "theory")),
    ("change", "trial", "end"),
    ("change", "seed", "4"),
    ("change", "rat", "3"),
    ("change", "rat", "nobody"),
    ("change", "group:training", "moderate"),
    ("change", "beside:group:pairing", "unpaired"),
    ("change", "alpha@context", "0.01"),
    ("change", "set:test_trials", "3"),
    ("change", "scenario", "two-step"),
]


@pytest.mark.slow
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(REQUESTS), max_size=7))
def test_the_address_gives_the_same_view_in_a_new_tab(requests):
    tab = tab_of(None)
    for request in requests:
        tab.act(*request)
    assert Tab(tab.opening, tab.view()["address"]).view() == tab.view() | {"complaint": None}


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("rats=3", "Unknown part of the address 'rats'. Did you mean 'rat'"),
        ("alpha@contxt=1", "Unknown model 'contxt'"),
        ("alfa@context=1", "Unknown parameter of context: 'alfa'"),
        ("set:trails=1", "Unknown parameter of devaluation: 'trails'"),
        ("from=elsewhere", "of elsewhere, which the page was not started with"),
        ("trial=soon", "The trial must be a number"),
        ("choices=recorded", "Unknown kind of choices"),
    ],
)
def test_a_wrong_address_shows_no_rat(query, message):
    tab = Tab(choose_opening(None), query)
    assert message in fault(tab)
    assert not tab.sides
    tab.act("start_afresh")
    assert life(tab).subject.number == 18


def test_changing_model_or_group_and_back_gives_the_same_rat_at_the_same_trial():
    tab = change(tab_of("devaluation", rat=18, trial=75, test_trials=2), alpha=0.5)
    before = tab.view()
    change(tab, model="model-free", learning_rate=0.9, training="moderate")
    assert (life(tab).subject.number, tab.trial, tab.total) == (17, 64, 64)
    after = change(tab, training="extensive", model="context").view()
    assert (after["sides"], after["sections"]) == (before["sides"], before["sections"])
    assert moment(change(tab, model="model-free")).mind.learning_rate == 0.9


def test_two_rats_or_two_theories_stand_side_by_side():
    tab = change(tab_of("devaluation", rat=18, trial=80, alpha=0.01), beside="rat")
    batch = hs.run("devaluation", ["context", "model-free"], rats=4, alpha=0.01).steps

    def assert_is(side, model, rat):
        assert (
            life(tab, side).steps["p_action"].tolist()
            == batch.query(f"model == '{model}' and rat == {rat}")["p_action"].tolist()
        )

    assert_is(0, "context", 18), assert_is(1, "context", 26)
    change(tab, beside_training="moderate")
    assert [side["trial"] for side in tab.view()["sides"]] == [80, 62]
    change(tab, beside="theory", rat=2)
    assert_is(0, "context", 2), assert_is(1, "model-free", 2)
    change(tab, beside_model="context", beside_alpha=3)
    assert [side.rat.cohort.rat.mind.alpha for side in tab.sides] == [0.01, 3]
    assert len(change(tab, beside="").sides) == 1
    opened = first_tab(choose_opening("two-step", beside="hybrid(weight=0)"))
    assert opened.sides[1].rat.cohort.rat.mind.weight == 0


def test_edits_are_followed_and_mistakes_named(here):
    (model := here.parent / "theory.py").write_text(
        MODEL_FILE.replace("0.5", "SLOPE").replace("class", "from slopes import SLOPE\nclass")
    )
    (helper := here.parent / "slopes.py").write_text("SLOPE = 0.5")
    (file := here / "mine.py").write_text(FILE)
    tab = tab_of("mine.py", model, trial=5)
    assert not tab.follow_edits()
    file.write_text(FILE.replace("repeat=12", "repeat=120"))
    helper.write_text("SLOPE = 0.25")
    assert tab.follow_edits()
    assert (tab.trial, tab.total, moment(tab).mind.beta) == (5, 120, 0.25)

    file.write_text(FILE.replace("def phases(self):", "def phases(self)"))
    tab.act("step", 1)
    for each in (tab, Tab(tab.opening, tab.address.query)):
        assert fault(each).startswith("mine.py, line 8: expected ':'")
        assert ("mine.py:Mine", "Mine (mine.py)") in each.view()["sections"][0]["fields"][0]["options"]
    file.unlink()
    assert tab.follow_edits()
    assert "Cannot read mine.py" in fault(tab)
    file.write_text(FILE)
    assert tab.follow_edits()
    assert (tab.trial, tab.total) == (5, 12)


IMPORT_HELPER = "import helper\n"
IMPORT_FROM_SUBDIRECTORY = "import os, sys\nsys.path.append(os.path.abspath('lib'))\nimport helper\n"


@pytest.mark.slow
@pytest.mark.parametrize("field", ["scenario", "model", "beside:model"])
@pytest.mark.parametrize(
    ("header", "invalid_path", "invalid_code"),
    [
        ("", "chosen.py", "class ("),
        ("", "chosen.py", "1 / 0"),
        (IMPORT_HELPER, "helper.py", "class ("),
        (IMPORT_HELPER, "helper.py", "1 / 0"),
        (IMPORT_HELPER, "helper.py", None),
        (IMPORT_FROM_SUBDIRECTORY, "lib/helper.py", "class ("),
        (IMPORT_FROM_SUBDIRECTORY, "lib/helper.py", "1 / 0"),
    ],
)
def test_a_refused_choice_is_retried_after_an_edit(here, monkeypatch, field, header, invalid_path, invalid_code):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (here / "lib").mkdir()
    source = header + (FILE if field == "scenario" else MODEL_FILE)
    (here / "chosen.py").write_text(source)
    valid_code = source if invalid_path == "chosen.py" else ""
    if invalid_code is not None:
        (here / invalid_path).write_text(valid_code + invalid_code)
    tab = tab_of("devaluation")
    menu = tab.opening.scenarios if field == "scenario" else tab.opening.models
    (entry,) = (entry for entry in menu.entries() if entry.startswith("chosen.py"))
    tab.act("change", field, entry)
    assert tab.complaint["key"] == field

    (here / invalid_path).write_text(valid_code)
    assert tab.follow_edits()
    assert (tab.complaint, tab.fault) == (None, None)
    values = {item["key"]: item["value"] for section in tab.view()["sections"] for item in section["fields"]}
    assert values[field] == ("chosen.py:Mine" if field == "scenario" else "chosen.py:Cautious")
    assert Tab(tab.opening, tab.address.query).view() == tab.view()


def test_a_retry_shows_the_current_error_and_stops_once_dismissed(here):
    path = here / "theory.py"
    source = "import habitsim as hs\nclass Broken(hs.Model):\n    def action_probabilities(self, trial, moves): "
    path.write_text(source + "1 / 0")
    tab = tab_of("devaluation")
    tab.act("change", "model", "theory.py:Broken")
    assert "ZeroDivisionError" in tab.complaint["text"]
    path.write_text(source + "undefined")
    assert tab.follow_edits()
    assert "NameError" in tab.complaint["text"]
    tab.act("dismiss_error")
    path.write_text(source + "return [1 / len(moves)] * len(moves)")
    assert tab.follow_edits()
    assert (tab.complaint, life(tab).subject.protocol.model.name) == (None, "context")


def test_nearby_files_run_only_once_chosen_and_no_other_can_be_opened(here):
    for file in (here / "mine.py", here.parent / "elsewhere.py"):
        file.write_text(FILE + MARKED)
    (here / "broken.py").write_text("class (")
    tab = tab_of("devaluation")
    assert [*tab.opening.scenarios.entries()] == [*SCENARIOS, *gallery(), "broken.py", "mine.py:Mine"]
    for field in ("scenario", "model"):
        tab.act("change", field, "../elsewhere.py:Mine")
        assert tab.complaint["text"].startswith(f"Unknown {field}")
        assert fault(Tab(tab.opening, f"{field}=../elsewhere.py:Mine")).startswith(f"Unknown {field}")
    assert Tab(tab.opening, "scenario=mine.py:Mine").view()["fault"]["file"] == str((here / "mine.py").resolve())
    assert not list(here.parent.rglob("*.ran"))
    tab.act("change", "scenario", "broken.py")
    assert tab.complaint["text"].startswith("broken.py, line 1")
    assert life(change(tab, scenario="mine.py:Mine")).subject.protocol.scenario.name == "Mine"


def test_a_saved_result_runs_no_file_until_it_is_named_or_confirmed(here, monkeypatch):
    (here / "mine.py").write_text(FILE + MARKED)
    (here / "theory.py").write_text(MODEL_FILE + MARKED)
    hs.run("mine.py", "theory.py(alpha=2)", rats=1, out="saved")

    def forget():
        monkeypatch.setattr(users_files, "_trusted", set())
        for mark in here.glob("*.ran"):
            mark.unlink()

    forget()
    tab = tab_of("saved")
    for name in ("mine.py", "theory.py"):
        tab.act("confirm", "another.py")
        assert not (here / f"{name}.ran").exists()
        assert (asked := tab.view()["fault"]["file"]) == str((here / name).resolve())
        tab.act("confirm", asked)
    assert "It matches" in notice(tab).text
    forget()
    tab = tab_of("saved", "theory.py")
    tab.act("confirm", tab.view()["fault"]["file"])
    assert tab.sides


def test_another_theory_of_a_saved_result_needs_confirmation(here, monkeypatch):
    (here / "theory.py").write_text(MODEL_FILE)
    hs.run("two-step", ["context", "theory.py"], rats=1, trials=5, jobs=1, out="saved")
    monkeypatch.setattr(users_files, "_trusted", set())
    tab = change(tab_of("saved"), beside="theory")
    assert tab.view()["fault"]["file"] == str((here / "theory.py").resolve())
    tab.act("confirm", tab.view()["fault"]["file"])
    assert len(tab.sides) == 2
    tab.act("restore", tab.previous_address.query)
    assert len(tab.sides) == 1


@pytest.mark.parametrize(("keep", "difference"), [("steps", "in trial 1, "), ("rats", "eagerness was")])
def test_a_saved_rat_is_checked_against_its_rows(here, monkeypatch, keep, difference):
    (file := here / "mine.py").write_text(FILE)
    hs.run("mine.py", rats=4, seed=5, alpha=0.01, keep=keep, out="results/first")
    monkeypatch.chdir(here / "results")  # the file is found from the folder
    tab = tab_of("first", rat=3)
    assert "It matches" in notice(tab).text
    assert not notice(tab).is_warning
    assert "not a rat of first" in notice(change(tab, alpha=1)).text

    edits = [('"food": 1', '"food": 2'), ('Propensity("press")', 'Propensity("wait")'), ("eagerness", "zeal")]
    for edit, message in zip(edits, [difference, "eagerness was", "no longer has the measure eagerness"], strict=True):
        file.write_text(FILE.replace(*edit))
        assert (warning := notice(tab_of("first", rat=3))).is_warning
        assert message in warning.text
    file.unlink()
    with pytest.raises(hs.HabitsimError, match="Cannot read mine.py"):
        tab_of("first")


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    (file := tmp_path_factory.mktemp("models") / "cautious.py").write_text(
        "import habitsim as hs\nclass Cautious(hs.ContextModel):\n    beta = 0.5"
    )
    vary = {"alpha": [1e-7, 0.5], "training": ["moderate", "extensive"]}
    return hs.sweep("devaluation", vary, ["context", file], rats=2, seed=7, jobs=1)


def test_every_saved_point_and_model_of_a_sweep_matches(swept):
    tab = tab_of(swept, "Cautious", 11, alpha="0.5")
    saved = swept.steps.query("rat == 11 and model == 'Cautious' and alpha == 0.5")
    assert life(tab).steps["p_action"].tolist() == saved["p_action"].tolist()
    assert "(model = Cautious, alpha = 0.5), simulated again. It matches" in notice(tab).text
    assert "(model = context, alpha = 0.5), simulated again. It matches" in notice(change(tab, model="context")).text
    assert "(model = context, alpha = 1e-07), simulated again. It matches" in notice(change(tab, alpha=1e-7)).text
    for other in ({"alpha": 0.4}, {"particles": 5}, {"rat": 17}, {"seed": 1}, {"model": "hybrid"}):
        assert "not a rat of" in notice(change(tab_of(swept), **other)).text
    assert life(tab_of(swept, pairing="unpaired", training="extensive")).subject.number == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rat": 17}, "has no rat 17. Its first is rat 1, and its last 16"),
        ({"rat": 0}, "rat must be from 1"),
        ({"model": "network"}, "Unknown model in the result"),
        ({"seed": 1}, "have seed 7"),
        ({"settings": {"alpha": 3}}, "has alpha at 1e-07, 0.5, not 3"),
        ({"settings": {"particles": 3}}, "particles is neither varied nor a factor"),
        ({"rat": 1, "settings": {"pairing": "unpaired"}}, "has no rat 1 in that group. Its first is rat 5"),
    ],
)
def test_a_rat_that_the_result_lacks_is_refused(swept, arguments, message):
    with pytest.raises(hs.HabitsimError, match=message):
        choose_opening(swept, **arguments)


def test_a_recorded_subject_stands_beside_its_fitted_model(here):
    data = hs.run("two-step", "hybrid", rats=2, trials=40).steps[["rat", "trial", "state", "action", "next_state"]]
    data = data[data["trial"] != 3].assign(rat=lambda table: table["rat"].map({1: "all", 2: "S2"}))
    data.rename(columns={"rat": "who"}).to_csv("choices.csv", index=False)
    options = {"columns": {"rat": "who"}, "free": ["learning_rate"], "starts": 1, "trials": 40, "jobs": 1}
    fits = hs.fit("two-step", "choices.csv", ["model-free", "hybrid"], out="fit", **options).fits
    tab = tab_of("fit", rat="S2", trial=3)
    for model in ("model-free", "hybrid"):
        recorded, simulated = life(change(tab, model=model)), life(tab, 1)
        fit = fits.query(f"rat == 'S2' and model == '{model}'").iloc[0]
        assert recorded.steps["action"].tolist() == data.query("rat == 'S2'")["action"].tolist()
        assert np.log(recorded.steps["p_action"]).sum() == pytest.approx(fit["log_likelihood"])
        assert simulated.subject.protocol.parameters["learning_rate"] == fit["learning_rate"]
        assert (recorded.total, simulated.total) == (39, 40)
    assert tab.view()["sides"][0]["status"] == "task, trial 4 of the data"
    assert "with its fitted parameters" in notice(tab).text
    assert "with unfitted parameters" in notice(change(tab, learning_rate=0.123)).text
    assert_draws(tab)

    data.rename(columns={"rat": "who"}).head(-2).to_csv("choices.csv", index=False)
    assert tab.follow_edits()
    assert (notice(tab).is_warning, life(tab).total) == (True, 38)
    with pytest.raises(hs.HabitsimError, match="Unknown subject 'S3'"):
        tab_of("fit", rat="S3")
    record = json.loads((here / "fit/run.json").read_text())
    (here / "fit/run.json").write_text(json.dumps({key: each for key, each in record.items() if key != "data"}))
    with pytest.raises(hs.HabitsimError, match="Give them with --data"):
        tab_of("fit")
    assert first_tab(choose_opening("fit", data=data, columns={"rat": "rat"})).total == 40


def test_an_outcome_that_the_data_lack_is_not_made_up():
    data = pd.DataFrame(
        {"rat": "a", "trial": [1, 2], "state": "start", "action": "left", "next_state": ["room_a", None]}
    )
    tab = first_tab(choose_opening("two-step", "model-free", data=data))
    assert_draws(tab, (0, 1, 2))
    assert life(tab).steps["next_state"].isna().tolist() == [False, True]
    assert "It chose left. The data do not say what followed." in text(panels(tab)["This trial"])


@pytest.mark.slow
def test_a_recorded_response_is_the_datas_own():
    steps = hs.run("gradual-extinction", "model-free", rats=1, seed=3).steps
    tab = first_tab(choose_opening("gradual-extinction", "model-free", "2", data=steps))
    assert_draws(tab)
    own = steps.query("rat == 2")
    np.testing.assert_allclose(life(tab).steps["freezing"], own["freezing"])
    np.testing.assert_allclose(life(tab).steps["expected_freezing"], own["expected_freezing"])


def test_other_results_are_refused():
    with pytest.raises(hs.HabitsimError, match="a run, a sweep, a fit or a replay, but the result is from check"):
        choose_opening(hs.check("two-step"))


def failure(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        execute(["view", *map(str, arguments), "--no-open"])
    assert stop.value.code == 1
    (line,) = capsys.readouterr().err.splitlines()
    return line


def test_a_port_in_use_gives_one_line(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert failure(capsys, "--port", port).startswith(f"Error: Port {port} is in use. Choose another")


def test_without_the_extra_the_command_prints_the_line_that_installs_it(capsys, monkeypatch):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "solara" else find_spec(name))
    command = shlex.split(failure(capsys).partition("Install it with: ")[2])
    assert {sys.executable, "pip", "install"} <= {*command}
    packages = {re.match(r"[\w-]*", word)[0] for word in command}
    assert {"ipyvue", "solara", "solara-assets", "starlette", "uvicorn"} <= packages
    assert not any(word.startswith("habitsim") for word in command)


def test_help_loads_no_heavy_library_and_declaring_a_panel_needs_no_extra():
    code = (
        "import sys, habitsim.cli\n"
        "assert not {'mesa', 'numba', 'solara'} & {*sys.modules}\n"
        "habitsim.panel(habitsim.ContextModel, 'Mine')(str), habitsim.Moment, habitsim.view\n"
        "assert 'solara' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_mesa_and_solara_are_used_through_their_public_names():
    source = "".join(file.read_text("utf-8") for file in (ROOT / "habitsim" / "viewer").rglob("*.py"))
    assert {*re.findall(r"^\s*((?:from|import) (?:solara|mesa).*)", source, re.M)} == {
        "import solara",
        "from solara.server import starlette",
    }


@pytest.mark.parametrize(("kind", "numbers"), [("count", [45, 70]), ("proportion", [0.64, 0.3]), ("rate", [2.5, 4.0])])
def test_a_response_that_covers_a_session_is_shown_once_beside_the_replays_mean(kind, numbers):
    phases = [hs.Phase("pairing", hs.Pavlovian("tone", "food", duration=10) * 6, sessions=2)]
    design = scenario(
        {}, {}, phases, task=lambda self: hs.Task(rewards={"food": 1}), licks=hs.Recorded(kind, baseline=0.2, scale=0.7)
    )
    data = pd.DataFrame({"rat": "a", "session": [1, 2], "licks": numbers})
    tab = first_tab(choose_opening(design, "model-free", data=data, trial=6))
    shown, replayed = life(tab).steps.dropna(subset="licks"), hs.replay(design, data, "model-free").steps
    assert (shown["trial"].tolist(), shown["licks"].tolist()) == ([6, 12], pytest.approx(numbers))
    np.testing.assert_allclose(life(tab).steps["expected_licks"].dropna(), replayed["expected_licks"])
    assert f"Its licks over 6 trials: {numbers[0]}, where" in text(panels(tab)["This trial"])


def test_a_fit_warns_once_its_model_has_been_edited(here):
    (file := here / "theory.py").write_text(MODEL_FILE)
    hs.run("two-step", rats=1, trials=20, out="data")
    hs.replay("two-step", "data/steps.csv", "theory.py(max_causes=1)", trials=20, out="replayed")
    assert not notice(tab := tab_of("replayed")).is_warning
    file.write_text(MODEL_FILE.replace("0.5", "15"))
    assert tab.follow_edits()
    assert notice(tab).is_warning and "has been edited since replayed was made" in notice(tab).text


def test_a_treatment_is_shown_and_a_field_that_it_overrides_is_refused():
    phases = [
        hs.Phase("sober", hs.Trial("box"), repeat=9),
        hs.Phase("drugged", hs.Trial("box") * 2, parameters={"beta": 0}),
    ]
    design = scenario(LEVER, REWARDS, phases, model_parameters=lambda self: {"learning_rate": 0.125})
    tab = tab_of(design, "model-free", trial=10)
    assert tab.view()["sides"][0]["about"].endswith("treated: learning rate at 0.125, beta at 0")
    assert "and with beta at 0 it would choose each 50%" in text(panels(tab)["Explanation"])
    tab.act("change", "learning_rate@model-free", "0.9")
    assert "fixes learning_rate for this rat's group" in tab.complaint["text"]
