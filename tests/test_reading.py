"""Reading data as people save it: the clean result, or a message that names the cause."""

import io
import math
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import command, scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import habitsim as hs
from habitsim.analysis.cells import numbers

PATH = ["rat", "trial", "state", "action", "next_state"]
BETA = {"beta": "beta"}
CLEAN = """rat,trial,state,action,next_state,beta
007,1,start,left,room_a,2.5
007,1,room_a,a1,rewarded,2.5
NA,1,start,right,room_a,4
NA,1,room_a,,,4
007,2,start,,,2.5
007,5,start,left,room_b,2.5
007,5,room_b,b2,unrewarded,2.5
=Zoë,3,start,left,room_b,1
"""


def replayed(tmp_path, content, name="data.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return hs.replay("two-step", tmp_path / name, **{"columns": BETA} | options)


def test_missed_trials_gaps_and_odd_names_are_kept(tmp_path):
    result = replayed(tmp_path, CLEAN, out=tmp_path / "out")
    steps = result.steps
    assert steps["rat"].tolist() == ["007", "007", "NA", "NA", "007", "007", "007", "=Zoë"]
    assert steps["p_action"].isna().tolist() == [False] * 3 + [True] * 2 + [False] * 3
    planned, habit = (0.7 - 0.3) * 0.4, 0.4 * 0.6  # left's lead after one reward
    assert steps["p_action"][5] == pytest.approx(1 / (1 + math.exp(-2.5 * (planned + habit) / 2 - 0.5)))
    cells = openpyxl.load_workbook(tmp_path / "out/likelihoods.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [("007", "s"), ("NA", "s"), ("=Zoë", "s")]
    assert "007" in (tmp_path / "out/report.html").read_text("utf-8") and "'=Zoë" in (
        tmp_path / "out/steps.csv"
    ).read_text("utf-8")


def workbook(frame):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as book:
        pd.DataFrame(["notes"]).to_excel(book, sheet_name="about")
        frame.to_excel(book, sheet_name="data", startrow=2, startcol=1, index=False)
    return buffer.getvalue()


FRAME = pd.read_csv(io.StringIO(CLEAN), dtype={"rat": str}, keep_default_na=False)
FORMS = {
    "semicolons.csv": CLEAN.replace(",", ";").replace("2.5", "2,5"),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "bom.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows.csv": CLEAN.encode("cp1252"),
    "case.csv": CLEAN.replace("next_state", "Next State").replace("left", "LEFT").replace("room_a", "Room A"),
    "spaces.csv": CLEAN.replace(",", " , "),
    "title.csv": "My study, 2026\n\n" + CLEAN.replace("\nNA", "\n,,,,,\n\nNA"),
    "extra.csv": CLEAN.replace("\n", ",\n").replace("beta,", "beta,notes"),
    "marks.csv": CLEAN.replace(",,,", ",NA,-,").replace(",5,", ",5.0,"),
    "book.xlsx": workbook(FRAME.assign(rat=FRAME["rat"].replace("=Zoë", "'=Zoë"))),
    "joined.csv": b"".join(
        "\n".join([CLEAN.split()[0], *part, ""]).encode("utf-8-sig") for part in (CLEAN.split()[1:4], CLEAN.split()[4:])
    ),
    "r.csv": CLEAN.replace("next_state", "next.state").replace(",,,", ",NA,NA,"),
    "table.parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", FORMS)
def test_files_as_people_save_them_give_the_same_result(name, tmp_path):
    ours, clean = replayed(tmp_path, FORMS[name], name).steps, hs.replay("two-step", FRAME, columns=BETA).steps
    assert_frame_equal(ours.drop(columns="row"), clean.drop(columns="row"))


def test_columns_can_be_mapped_and_trials_can_be_out_of_order(tmp_path):
    shuffled = FRAME.iloc[[5, 6, 7, 0, 1, 2, 3, 4]]
    shuffled.rename(columns={"rat": "Subject ID"}).assign(rat="albino").to_csv(tmp_path / "mine.csv", index=False)
    assert (
        command(
            f"replay two-step {tmp_path}/mine.csv --column 'rat=Subject ID' --column beta=beta --out {tmp_path}/out"
        )
        == 0
    )
    expected = hs.replay("two-step", FRAME, columns=BETA).steps["p_action"][shuffled.index]
    np.testing.assert_array_equal(hs.load(tmp_path / "out").steps["p_action"], expected)


FAULTS = {
    "Row 2: Unknown action 'lft'. Did you mean 'left'": ("left,room_a", "lft,room_a"),
    "Row 2: in this trial, 'left' cannot lead to 'rewarded'": ("left,room_a", "left,rewarded"),
    "Row 3: 'b1' is not available in state 'room_a'": ("a1", "b1"),
    "Row 3: state 'room_a' is not where the last action led": ("left,room_a", "left,room_b"),
    "Row 7: rat '007' has trial 1 twice": (",5,", ",1,"),
    "Row 3: rat '007' has trial 1 twice": ("room_a,a1,rewarded", "start,left,room_a"),
    "Row 8: this trial cannot start in state 'room_b'": ("5,room_b", "6,room_b"),
    "Row 6: trial '2.5' is not a whole number": ("007,2,", "007,2.5,"),
    "Row 6: it has no rat": ("007,2,", ",2,"),
    "Row 3: beta must have one value": ("rewarded,2.5", "rewarded,3"),
    "Row 4: beta must be from 0": ("room_a,4", "room_a,-4"),
    "Row 3: action 'a1' needs a state and a next_state": (",rewarded,", ",,"),
    "Row 4 has 7 cells": ("room_a,4", "room_a,4,5"),
    "quotation mark": ("NA,1,start", '"NA,1,start'),
    "Row 2: the rows of rat '007', trial 1 are out of order": (
        "start,left,room_a,2.5\n007,1,room_a,a1,rewarded",
        "room_a,a1,rewarded,2.5\n007,1,start,left,room_a",
    ),
    "Row 3: it has a response after a missed one": ("1,start,left,room_a", "1,start,,"),
    "Row 2: action 'left' needs a state and a next_state": ("1,start,left,room_a", "1,start,left,"),
    "Row 5: it leads to 'rewarded' with no action": ("room_a,,,4", "room_a,,rewarded,4"),
    "Row 9: rat '=Zoë' has no beta": ("room_b,1", "room_b,"),
    "Row 9: beta is 1,500, which may or may not be thousands": ("room_b,1", 'room_b,"1,500"'),
    "Row 9: trial '1.000' may or may not be thousands": ("=Zoë,3", "=Zoë,1.000"),
    "Row 10: 'Total' looks like a summary": ("room_b,1\n", "room_b,1\nTotal,19,,,,\n"),
    "Row 10: 'All trials' has no other row": ("room_b,1\n", "room_b,1\nAll trials,19,,,,\n"),
    "Row 4 is a second header": ("\nNA,1,start", "\ntrial,rat,state,action,next_state,beta\nNA,1,start"),
    "no column action": ("action", "choice"),
    "two columns called trial": ("beta", "beta,Trial"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_are_reported_with_their_row(message, tmp_path):
    with pytest.raises(hs.HabitsimError, match=message):
        replayed(tmp_path, CLEAN.replace(*FAULTS[message]))


def test_groups_and_phases_are_needed_only_where_there_is_a_choice():
    steps = hs.run("devaluation", "model-free", rats=1, pairing="paired").steps
    assert (
        hs.replay("devaluation", steps.drop(columns=["pairing", "trial_type"]), "model-free", pairing="paired")
        .steps["p_action"]
        .equals(steps["p_action"])
    )
    for dropped, message in ((["pairing"], "needs a column pairing"), (["phase", "trial_type"], "needs a phase")):
        with pytest.raises(hs.HabitsimError, match=message):
            hs.replay("devaluation", steps.drop(columns=dropped))
    with pytest.raises(hs.HabitsimError, match="changes group"):
        hs.replay(
            "devaluation",
            steps.assign(context=steps["context"].mask((steps["rat"] == 1) & (steps["trial"] == 61), "different")),
        )


def test_the_two_step_fields_own_layout(tmp_path):
    text = "subjID\ttrial\tlevel1_choice\tlevel2_choice\treward\tA1prob\n"
    text += "9\t2\t1\t4\t1\t.5\n9\t3\t0\t0\t0\t.5\n9\t4\t2\t1\t0\t.5\n"
    steps = replayed(tmp_path, text, "data.txt", columns={}).steps
    assert steps["row"].tolist() == [2, 2, 3, 4, 4] and steps["action"].dropna().tolist() == [
        "left",
        "b2",
        "right",
        "a1",
    ]
    assert steps["next_state"].dropna().tolist() == ["room_b", "rewarded", "room_a", "unrewarded"]
    with pytest.raises(hs.HabitsimError, match="Row 4: level2_choice is '7'"):
        replayed(tmp_path, text.replace("2\t1\t0", "2\t7\t0"), "data.txt", columns={})


def likelihoods(data, **options):
    table = hs.replay("two-step", data, **options).likelihoods
    return dict(zip(table["rat"], table["log_likelihood"], strict=True))


@pytest.fixture(scope="module")
def steps():
    return hs.run("two-step", rats=3, trials=24).steps


def as_wide(steps):
    first, second = steps[::2].reset_index(), steps[1::2].reset_index()
    choices = first["action"].cat.codes + 1, second["action"].cat.codes - 1, second["reward"].astype(int)
    columns = "subjID", "trial", "level1_choice", "level2_choice", "reward"
    return pd.DataFrame(dict(zip(columns, (first["rat"], first["trial"], *choices), strict=True)))


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    wide=st.booleans(),
    separator=st.sampled_from(",;\t|"),
    missing=st.sampled_from(["", "NA", "NaN", "#N/A", "-", ".", "None"]),
    decimals=st.sampled_from(["%.0f", "%.1f", "%.2f", "%.4e"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    header=st.sampled_from([str, str.upper, lambda name: name.replace("_", ""), lambda name: name.replace("_", " ")]),
    title=st.sampled_from(["", "My study\n\n", "sep=;\n"]),
    split=st.sampled_from(["no", "sessions", "files"]),
)
def test_any_way_of_saving_gives_the_simulated_likelihood(
    steps, tmp_path_factory, seed, wide, separator, missing, decimals, encoding, header, title, split
):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("saved")
    table, subject = (as_wide(steps), "subjID") if wide else (steps[[*PATH, "reward"]].astype(object), "rat")
    table = table.astype({"trial": float, "reward": float, subject: object})
    lengths = dict(enumerate(rng.integers(1, 25, 3), start=1))  # each rat misses all of its later trials
    table.loc[table["trial"] > table[subject].map(lengths), table.columns[2:]] = None
    kept = steps[steps["trial"] <= steps["rat"].map(lengths)]
    expected = {f"Ü{rat}": np.log(rows["p_action"]).sum() for rat, rows in kept.groupby("rat")}
    table[subject] = "Ü" + table[subject].astype(str)
    if split == "sessions":
        table = table.assign(session=(table["trial"] - 1) // 2 + 1, trial=(table["trial"] - 1) % 2 + 1)
    order = table.groupby(list(table.filter([subject, "session", "trial"]))).ngroup()
    table = table.iloc[np.argsort(rng.permutation(len(table))[order], kind="stable")]
    parts = (
        {name: rows.drop(columns=subject) for name, rows in table.groupby(subject)} if split == "files" else {"": table}
    )
    options = {"na_rep": missing, "float_format": decimals, "decimal": "," if separator == ";" else ".", "index": False}
    for name, part in parts.items():
        text = part.rename(columns=header).to_csv(sep=separator, lineterminator="\n", **options)
        (folder / f"{name or 'all'}.csv").write_text(title + text, encoding)
    assert likelihoods(folder) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cells", "whole", "expected"),
    [
        (["1", "2.0", "3,0", "1e1", ".5", "−2", "TRUE", "x", ""], False, [1, 2, 3, 10, 0.5, -2, 1, None, None]),
        (["4", "2.125"], False, [4, 2.125]),
        (["4", "2,125"], False, [4, None]),
        (["4,5", "2,125", "2.125"], False, [4.5, 2.125, None]),
        (["999", "1.000"], True, [999, None]),
        (["1.000", "2.000"], True, [1, 2]),
    ],
)
def test_numbers(cells, whole, expected):
    np.testing.assert_array_equal(numbers(pd.Series(cells), whole), np.array(expected, float))


def test_hbayesdms_layout_needs_no_trial_and_takes_other_spellings(steps):
    table = (
        as_wide(steps).drop(columns="trial").set_axis(["subj_id", "level1choice", "Level2.Choice", "reward"], axis=1)
    )
    assert likelihoods(table) == likelihoods(steps)
    assert likelihoods(table.rename(columns={"subj_id": "who"}), columns={"rat": "who"}) == likelihoods(steps)


@pytest.mark.parametrize("label", ["{}", "{}.0", "Day {}", "2026-03-{:02}", "202603{:02}", "s-{}"])
def test_sessions_are_put_in_order(steps, label):
    session = (steps["trial"] - 1) // 2 + 1
    data = steps[PATH].assign(session=session.map(label.format), trial=(steps["trial"] - 1) % 2)
    data = data.sort_values("session", kind="stable")  # as text, so 10 comes before 2
    result = hs.replay("two-step", data)
    assert result.steps["p_action"].tolist() == steps["p_action"][data.index].tolist()
    assert result.steps["trial"].tolist() == (steps["trial"][data.index] - 1).tolist()
    assert result.steps["session"].tolist() == session[data.index].tolist()
    assert result.steps.get("recorded_session", result.steps["session"].astype(str)).tolist() == [*data["session"]]


def test_sessions_without_an_order_are_refused_only_if_it_is_needed(steps):
    data = steps[PATH].assign(session=np.where(steps["trial"] > 12, "post", "pre"))
    assert likelihoods(data) == likelihoods(steps)
    data["trial"] = (data["trial"] - 1) % 12
    with pytest.raises(hs.HabitsimError, match=r"order of the sessions \(pre, post\) is not clear"):
        likelihoods(data)
    with pytest.raises(hs.HabitsimError, match="twice. If the trials start again, give a column session"):
        likelihoods(data.drop(columns="session"))


@pytest.mark.parametrize("names", [("R1", "r1"), ("1", "1.0"), ("rat 1", "rat  1"), ("007", "7"), ("é", "e\u0301")])
def test_one_subject_is_never_split_by_its_spelling(steps, names):
    data = steps[PATH][steps["rat"] == 1].assign(rat=np.repeat(names, 24))
    with pytest.raises(hs.HabitsimError, match="Row 25: rat .* looks like"):
        likelihoods(data)


def test_subjects_with_similar_numbers_stay_apart(steps):
    assert [*likelihoods(steps[PATH].assign(rat=steps["rat"].map({1: "007", 2: "7", 3: "1.10"})))] == [
        "007",
        "7",
        "1.10",
    ]


def save_sheets(path, sheets, headless=()):
    with pd.ExcelWriter(path) as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, index=False, header=name not in headless)
    return path


def test_a_sheet_for_each_subject(steps, tmp_path):
    sheets = {str(rat): rows[PATH[1:]] for rat, rows in steps.groupby("rat")}
    people = pd.DataFrame({"rat": [1, 2, 3], "age": [20, 30, 40], "sex": ["f", "m", "f"]})
    result = hs.replay("two-step", save_sheets(tmp_path / "a.xlsx", sheets | {"people": people}))
    assert result.steps["p_action"].equals(steps["p_action"]) and result.steps["file"].iloc[-1] == "sheet '3'"
    assert any("'people'" in remark for remark in result.info["remarks"])
    for message, changed, headless in (
        ("Sheet '2': The data has no column action", sheets["2"].rename(columns={"action": "choice"}), ()),
        ("Sheet '2': The data has no column", sheets["2"], ["2"]),
        ("sheet '2': Row 2: Unknown state", sheets["2"].assign(state="strat"), ()),
    ):
        with pytest.raises(hs.HabitsimError, match=message):
            likelihoods(save_sheets(tmp_path / "b.xlsx", sheets | {"2": changed}, headless))


def test_a_file_for_each_subject(steps, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lab").mkdir()
    for rat, rows in steps.groupby("rat"):
        rows[PATH[1:]].to_csv(f"lab/{rat}.csv", index=False)
    (tmp_path / "lab/._1.csv").write_bytes(b"\0")
    assert command("replay two-step lab/1.csv lab/2.csv lab/3.csv --out lab/out") == 0
    assert hs.load("lab/out").steps["p_action"].equals(steps["p_action"])
    assert likelihoods("lab") == likelihoods("lab/*.csv") == likelihoods("lab/out") == likelihoods(steps)
    (tmp_path / "lab/notes.txt").write_text("Rat 2 was ill.")
    with pytest.raises(hs.HabitsimError, match="notes.txt: The data has no column"):
        likelihoods("lab")
    steps[PATH[1:]].assign(Subject=steps["rat"]).to_csv("lab/4.csv")
    with pytest.raises(hs.HabitsimError, match="4.csv: .*--column rat=Subject"):
        likelihoods("lab/*.csv")


def test_files_that_are_sessions_are_not_taken_for_subjects(steps, tmp_path):
    for day in (1, 2):
        steps[PATH[1:]][:48].assign(session=day).to_csv(tmp_path / f"rat1_day{day}.csv")
    with pytest.raises(hs.HabitsimError, match="holds one session"):
        likelihoods(tmp_path)


def test_a_column_sets_a_parameter_only_when_it_is_asked_to(steps):
    for data in (steps.assign(weight=0.31), steps[PATH].assign(weight=0.31), steps[PATH].assign(weight=310)):
        assert likelihoods(data) == likelihoods(steps)
    assert likelihoods(steps[PATH].assign(w=0.31), columns={"weight": "w"}) == likelihoods(steps, weight=0.31)
    with pytest.raises(hs.HabitsimError, match="both --set and --column"):
        likelihoods(steps.assign(w=0.31), columns={"weight": "w"}, weight=1)


def test_replay_takes_the_parameters_that_habitsim_wrote(tmp_path):
    result = hs.run("two-step", rats=2, trials=20, weight="uniform(0,1)", out=tmp_path / "run")
    copy = shutil.copy(tmp_path / "run/steps.csv", tmp_path)
    expected = {str(rat): np.log(rows["p_action"]).sum() for rat, rows in result.steps.groupby("rat")}
    for data in (result.steps, tmp_path / "run/steps.csv", tmp_path / "run"):
        assert likelihoods(data) == pytest.approx(expected)
    with pytest.raises(hs.HabitsimError, match="--column weight=weight if it is"):
        likelihoods(copy)
    assert likelihoods(copy, columns={"weight": "weight"}) == pytest.approx(expected)
    assert likelihoods(copy, columns={"weight": None}) == likelihoods(result.steps[PATH])
    assert hs.fit("two-step", tmp_path / "run", starts=1).fits["free_parameters"].tolist() == [7, 7]


def test_rewards_must_agree_with_the_scenario(steps):
    of_trial = steps.groupby(["rat", "trial"])["reward"].transform("sum")
    assert (
        likelihoods(steps.assign(reward=of_trial))
        == likelihoods(steps.assign(reward=of_trial > 0))
        == likelihoods(steps)
    )
    with pytest.raises(hs.HabitsimError, match=r"Row \d+: reward is 10, but in the scenario 'rewarded' is worth 1"):
        likelihoods(steps.assign(reward=10 * steps["reward"]))
    assert likelihoods(steps.assign(reward=7), columns={"reward": ""}) == likelihoods(steps)


def test_phases_must_come_in_the_scenarios_order():
    steps = hs.run("devaluation", "model-free", rats=1, pairing="paired", context="same", training="moderate").steps
    late = steps.assign(trial=steps["trial"].mask(steps["trial"] == 1, 99))
    with pytest.raises(hs.HabitsimError, match="Row 1: phase 'acquisition' comes after 'consumption_test'"):
        hs.replay("devaluation", late, "model-free")


def test_odds_that_the_scenario_rules_out_are_refused_and_its_own_never_are():
    steps = hs.run("two-step", rats=300).steps
    assert len(likelihoods(steps)) == 300
    one = as_wide(steps[steps["rat"] == 1])
    within_room, swapped = one.assign(level2_choice=(one["level2_choice"] - 1) % 2 + 1), 3 - one["level1_choice"]
    for data in (within_room, one.assign(level1_choice=swapped)):
        with pytest.raises(hs.HabitsimError, match=r"Row \d+: .* for rat '1', which the scenario's chance of 0.3"):
            likelihoods(data)
    short = as_wide(steps[steps["trial"] <= 10])  # no one subject is enough to tell
    with pytest.raises(hs.HabitsimError, match="all but rules out"):
        likelihoods(short.assign(level1_choice=3 - short["level1_choice"]))


@pytest.mark.parametrize("schedule", [hs.FixedRatio, hs.FixedInterval])
def test_payments_must_fit_a_fixed_schedule(schedule):
    def design(size):
        choices = {"lever": {"press": schedule("food", "no", size), "wait": "no"}}
        return scenario(
            choices, {"food": 1, "no": 0}, [hs.Phase("p", hs.Trial("lever"), repeat=60)], model="model-free"
        )

    steps = hs.run(design(3), rats=2).steps
    assert hs.replay(design(3), steps[steps["trial"] % 7 > 0]).likelihoods["choices"].tolist() == [52, 52]
    with pytest.raises(hs.HabitsimError, match="schedule does not pay 'food'"):
        hs.replay(design(5), steps)


def test_a_forced_action_need_not_be_written():
    design = scenario(
        {"box": {"stay": "food"}}, {"food": 1}, [hs.Phase("p", hs.Trial("box"), repeat=5)], model="model-free"
    )
    steps = hs.run(design, rats=1).steps
    assert hs.replay(design, steps.assign(action=None)).steps["value_stay"].equals(steps["value_stay"])


def test_accented_names_are_marked_for_excel(steps, tmp_path):
    for name, start in (("Zoë", b'\xef\xbb\xbf"rat"'), ("Zoe", b'"rat"')):
        hs.replay("two-step", steps[PATH].assign(rat=steps["rat"].map({1: "a", 2: "b", 3: name})), out=tmp_path / name)
        assert (tmp_path / name / "steps.csv").read_bytes().startswith(start)
        assert pd.read_csv(tmp_path / name / "likelihoods.csv")["rat"].tolist() == ["a", "b", name]


@pytest.mark.parametrize(
    ("sessions", "clear"),
    [
        (("day -2", "day -1", "day 1"), True),
        (("-1", "0", "1"), True),
        (("day-1", "day1", "day2"), False),
        (("30.01", "31.01", "01.02"), False),
        (("123025", "123125", "010126"), False),
        (("1.8", "1.9", "1.10"), False),
    ],
)
def test_sessions_are_never_put_in_a_wrong_order(steps, sessions, clear):
    data = steps[PATH].assign(session=np.take(sessions, (steps["trial"] - 1) // 8), trial=(steps["trial"] - 1) % 8)
    if clear:
        assert likelihoods(data) == likelihoods(steps)
    else:
        with pytest.raises(hs.HabitsimError, match="order of the sessions"):
            likelihoods(data)


def test_rows_without_trial_numbers_are_neither_doubled_nor_merged(steps, tmp_path):
    table = as_wide(steps).drop(columns="trial")
    with pytest.raises(hs.HabitsimError, match="Row 73 starts a second copy"):
        likelihoods(pd.concat([table, table[:24]]))
    table.rename(columns={"subjID": "PID"}).to_csv(tmp_path / "young.csv")
    with pytest.raises(hs.HabitsimError, match="needs a column subjid or trial"):
        likelihoods(tmp_path)


def test_results_in_a_folder_of_data_never_stand_in_for_it(steps, tmp_path):
    steps.to_csv(tmp_path / "mine.csv")
    hs.replay("two-step", tmp_path, out=tmp_path)
    with pytest.raises(hs.HabitsimError, match="both habitsim's results and mine.csv"):
        likelihoods(tmp_path)


def test_a_hidden_sheet_is_not_one_more_subject(steps, tmp_path):
    book = openpyxl.load_workbook(path := save_sheets(tmp_path / "a.xlsx", dict.fromkeys("ab", steps[PATH[1:]][:48])))
    book["b"].sheet_state = "hidden"
    book.save(path)
    with pytest.raises(hs.HabitsimError, match="hidden sheet 'b'"):
        likelihoods(path)


def test_a_phase_that_subjects_lack_is_pointed_out():
    steps = hs.run("devaluation", "model-free", rats=1, pairing="paired").steps.query("phase != 'acquisition'")
    assert (
        "4 subjects have no rows for 'acquisition'" in hs.replay("devaluation", steps, "model-free").info["remarks"][0]
    )
