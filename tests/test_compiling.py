"""`@hs.compiled` changes the speed and nothing else, or says in one line why it cannot."""

import textwrap

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, process
from pandas.testing import assert_frame_equal

import habitsim as hs
from habitsim.compiling.driver import _entries
from habitsim.compiling.survey import Survey
from habitsim.minds.heeding import IN_TRIALS

pytestmark = pytest.mark.slow

FLOOR = 0.01


def marked(cls):
    return hs.compiled(type(cls.__name__, (cls,), {}))


def compilations():
    return sum(len(entry.signatures) for entry in _entries.values())


def stepped(model, experiment="two-step", stride="trial", **settings):
    cohort = hs.Cohort(experiment, model, stride=stride, **settings)
    cohort.run_model()
    return cohort.tables.steps, not (cohort.runner.driver.survey.python or cohort.runner.fallback_reason)


def normalised(odds, floor=FLOOR):
    return (odds + floor) / (odds + floor).sum()


class Tally:
    def __init__(self):
        self.total = 1

    def add(self, amount):
        self.total += amount


class Base(hs.Model):
    def bonus(self, move):
        return 0.5 * move


class Ordinary(Base):
    """Every idiom that an ordinary class might use."""

    rate = hs.Parameter(hs.Normal(0.3, 0.1), minimum=0, maximum=1, fit=(0, 1))
    style = hs.Parameter("keen", choices=("keen", "idle"))
    DECAY = 0.9

    def setup(self):
        self.q = np.zeros(len(self.layout.moves))
        self.first_two, self.last_cues = self.q[:2], np.zeros(len(self.layout.cues), bool)
        self.old, self.tally = np.zeros(2), Tally()
        self.last, self.lucky, self.rewards, self.names = -1, False, [0], {"unused": "by compiled code"}

    @property
    def mood(self):
        return self.tally.total / 100

    @staticmethod
    def doubled(value):
        return 2 * value

    def bonus(self, move):
        return super().bonus(move) + Base.bonus(self, move) * (move == self.last) + self.doubled(self.mood)

    def begin_trial(self, trial):
        self.taken = []
        super().begin_trial(trial)
        self.old[0] += sum([self.q[move] for move in range(2)]) / 100
        self.last_cues = trial.cues

    def action_probabilities(self, trial, moves):
        odds = np.exp(self.q[moves]) * (2 if self.style == "keen" else 1) + np.array([self.bonus(m) for m in moves])
        return normalised(odds + self.old[-1] + self.rewards[-1] * self.lucky + self.layout.first_move[1])

    def observe(self, trial, move, next_state):
        self.taken.append(move)
        if trial.learn:
            self.last, self.lucky = move, hs.draw_uniform(self.stream) < 0.5
            self.rewards.append(trial.rewards[next_state])
            self.tally.add(trial.rewards[next_state])

    def end_trial(self, trial):
        if trial.learn:
            self.q[self.taken] = self.q[self.taken] + self.rate * (self.rewards[-1] - self.q[self.taken])
            self.first_two[0] *= self.DECAY
            self.old = self.old * self.DECAY + self.first_two
            self.rate *= 0.99

    def summary(self):
        return {"rewards_seen": len(self.rewards), "total": self.tally.total}


def test_an_ordinary_class_gives_the_same_tables_however_it_runs():
    quiet = type("Quiet", (Ordinary,), {"summary": hs.Model.summary})  # so that rats take turns with one mind
    python, options = hs.run("two-step", Ordinary, rats=4, trials=30), {"rats": 4, "trials": 30}
    table, is_compiled = stepped(marked(Ordinary), **options)
    assert is_compiled and not stepped(Ordinary, **options)[1]
    assert_frame_equal(table, python.steps, rtol=1e-12)
    assert_frame_equal(hs.run("two-step", marked(Ordinary), **options).rats, python.rats)
    assert_frame_equal(hs.run("two-step", marked(quiet), **options).steps, python.steps, rtol=1e-12)


def test_one_compilation_serves_simulation_and_replay_and_setup_may_use_parameters_and_rng():
    class Seeded(hs.Model):
        bias = hs.Parameter(hs.Uniform(1, 3), minimum=0, fit=(0.1, 10))

        def setup(self):
            self.odds = np.array([1, self.bias] * 3)

        def action_probabilities(self, trial, moves):
            return normalised(self.odds[moves], 0 * self.rng.random())

    fast, python = hs.run("two-step", marked(Seeded), rats=5), hs.run("two-step", Seeded, rats=5)
    assert_frame_equal(fast.steps, python.steps)
    assert python.steps["p_choose_right"].dropna().nunique() == 5
    before = compilations()
    replayed = hs.replay("two-step", python.steps, marked(Seeded), columns={"bias": "bias"}, histories=2).steps
    assert replayed["p_action"].to_numpy() == pytest.approx(python.steps["p_action"])
    assert compilations() == before


def test_lists_of_whole_numbers_take_real_ones_and_two_names_for_a_list_stay_one():
    class Listed(hs.Model):
        def setup(self):
            self.q = self.same = [0] * 6
            self.more = [1]

        def action_probabilities(self, trial, moves):
            return normalised(np.array([self.same[moves[0]], self.more[-1]]))

        def observe(self, trial, move, next_state):
            q = self.q
            q[move] += 0.3 * (trial.rewards[next_state] - q[move])
            self.more += [0.5]

    python = hs.run("two-step", Listed, rats=4, trials=20).steps
    assert_frame_equal(hs.run("two-step", marked(Listed), rats=4, trials=20).steps, python)
    assert_frame_equal(stepped(marked(Listed), rats=4, trials=20)[0], python)


def test_a_generator_that_setup_makes_starts_afresh_for_each_rat():
    class Own(hs.Model):
        def setup(self):
            self.noise = np.random.default_rng(0)

        def action_probabilities(self, trial, moves):
            return normalised(self.noise.random(2))

    assert_frame_equal(*(hs.run("two-step", model, rats=9, trials=3).steps for model in (Own, marked(Own))))


def test_compiled_parts_inside_a_built_in_model():
    class Timid(hs.Planner):
        def action_values(self, transitions, trial):
            return super().action_values(transitions, trial) * self.beta / 10

    class Sticky(hs.CausePrior):
        def old_weight(self, trials, trace):
            return trials + 5 * trace

        def next_trace(self, trace, joined):
            return 1.0 if joined else 0.0

    def model(mark):
        return type("Mine", (hs.ContextModel,), {"planner": mark(Timid), "cause_prior": mark(Sticky)})

    options = {"experiment": "devaluation", "stride": "phase", "rats": 1, "alpha": 0.5, "particles": 200}
    (fast, is_compiled), (python, _) = stepped(model(marked), **options), stepped(model(lambda part: part), **options)
    assert is_compiled and not fast.equals(stepped("context", **options)[0])
    assert_frame_equal(fast, python, rtol=1e-12)


def test_a_copy_of_a_built_in_is_a_users_model(tmp_path):
    (copy := tmp_path / "mine.py").write_bytes((ROOT / "habitsim/minds/rivals/hybrid.py").read_bytes())
    table, is_compiled = stepped(f"{copy}:Hybrid", rats=2)
    assert is_compiled
    assert_frame_equal(table, stepped("hybrid", rats=2)[0], check_exact=True)


MODEL = """\
import math, numpy as np
import habitsim as hs
from helper import lean
@hs.compiled
class Mine(hs.Model):
    def setup(self):
        self.q, self.count, self.seen, self.lookup = np.ones(6), 0, [], {}
    def action_probabilities(self, trial, moves):
        return np.array([lean(), 1 - lean()])
    def observe(self, trial, move, next_state):
        %s
"""


def written(folder, line="pass", lean=0.5):
    (folder / "helper.py").write_text(f"LEAN = {lean}\ndef lean():\n    return LEAN\n")
    (folder / "mine.py").write_text(MODEL % line)
    return folder / "mine.py"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("self.count = self.q", "count starts as a whole number, and is given a 1-D array"),
        ("self.q = self.q > 0", "q starts as a 1-D array of float64, and is given a 1-D array of bool"),
        ("self.other = 1", "other is not a number, an array or a list of numbers that setup made"),
        ("self.lookup[move] = 1", "lookup is not a number"),
        ("np.fft.rfft(self.q)", "cannot be compiled"),
        ("import math", "cannot be compiled"),
        ("whole = [0, 0]; whole[move % 2] = 0.5", "an entry starts as a whole number, and is given a real"),
        ("whole = np.arange(2); whole *= 0.5", "Cannot cast"),
        ("trial.rewards[0] = 1", "read-only"),
        ("rewards = trial.rewards; rewards *= 0.9", "read-only"),
        ("self.layout.rewards[0] = 1", "read-only"),
    ],
)
def test_a_mistake_gets_one_line_with_its_place(line, message, tmp_path):
    with pytest.raises(hs.HabitsimError, match=rf"^\S*mine.py, line 11: .*{message}[^\n]*$"):
        hs.run("two-step", written(tmp_path, line), rats=3)


RUNTIME_MISTAKES = [
    ("self.q[move + 6] = 1", "IndexError: index . is out of bounds"),
    ("self.q[0] = self.q[-7 - move]", "IndexError"),
    ("self.q[0] = self.q[np.array([move, 9])].sum()", "IndexError"),
    ("self.q[np.array([move, 9])] = 0", "IndexError"),
    ("self.count = self.seen[move]", "IndexError"),
    ("self.q += trial.rewards", "ValueError: operands could not be broadcast"),
    ("np.add(trial.rewards, 1, self.q)", "ValueError: operands could not be broadcast"),
    ("self.q[trial.rewards > 0] = 2", "IndexError: boolean index"),
    ("self.q[0] = np.ones((2, 6))[0, trial.rewards > 0].sum()", "IndexError: boolean index"),
    ("self.q[0] = 1 / self.count", "ZeroDivisionError"),
    ("self.q[0] = math.log(self.count)", "ValueError"),
]


def test_a_mistake_at_run_time_gets_pythons_error_with_its_line(tmp_path):
    """One model has them all, so that it compiles once."""
    branches = [f"if self.mistake == {index}: {line}" for index, (line, _) in enumerate(RUNTIME_MISTAKES)]
    model = written(tmp_path, "\n        ".join(branches) + "\n    mistake = hs.Parameter(0)")
    for index, (_, message) in enumerate(RUNTIME_MISTAKES):
        with pytest.raises(hs.HabitsimError, match=rf"^\S*mine.py, line {11 + index}: .*{message}[^\n]*$"):
            hs.run("two-step", model, rats=3, mistake=index)


@pytest.mark.parametrize(("name", "value"), [("max_causes", 1), ("inference", "enumerate")])
def test_compiled_code_cannot_change_what_only_python_reads(name, value):
    source = f"def observe_choice(self, trial, move): self.{name} = {value!r}"
    exec(source, namespace := {"__name__": __name__})
    with pytest.raises(hs.HabitsimError, match=f"cannot change {name}"):
        hs.run(
            "two-step", hs.compiled(type("Mine", (hs.ContextModel,), {"observe_choice": namespace["observe_choice"]}))
        )


def test_a_bad_index_that_reaches_a_built_in_part_is_an_error():
    @hs.compiled
    class Stray(hs.Hybrid):
        def observe(self, trial, move, next_state):
            super().observe(trial, move + 100, next_state)

    with pytest.raises(hs.HabitsimError, match="IndexError"):
        hs.run("two-step", Stray, rats=3)


def test_an_edit_takes_effect_in_a_new_process_and_an_unchanged_file_is_not_compiled_again(tmp_path):
    for number, (lean, compiles) in enumerate([(0.25, True), (0.75, True), (0.25, False)]):
        words = "run", "two-step", "--model", written(tmp_path, lean=lean), "--rats", 3, "--out", tmp_path / f"{number}"
        done = process(*words, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        assert (b"Compiling" in done.stderr) == compiles, done.stderr
        assert pd.read_csv(tmp_path / f"{number}/steps.csv")["p_choose_left"][0] == lean


def test_an_edit_takes_effect_in_a_notebook(capsys):
    cell = """
    @hs.compiled
    class Mine(hs.Model):
        def action_probabilities(self, trial, moves):
            print("asked", moves)
            return ODDS / ODDS.sum()
    """
    exec(textwrap.dedent(cell), notebook := {"hs": hs, "__name__": "__main__", "ODDS": np.array([1.0, 1])})
    for odds in (1, 3):
        notebook["ODDS"][0] = odds
        table = hs.run("two-step", notebook["Mine"], rats=1, trials=2).steps
        assert table["p_choose_left"][0] == odds / (odds + 1) and "asked [0 1]" in capsys.readouterr().out


def test_a_compiled_class_runs_on_workers(tmp_path):
    model = written(tmp_path, "self.seen = []")
    assert_frame_equal(*(hs.run("two-step", model, rats=40, trials=5, jobs=jobs).steps for jobs in (1, 2)))


def test_a_fit_that_ends_on_a_bound_compiles_nothing_more():
    steps = hs.run("two-step", rats=6, trials=20, jobs=1).steps
    before = compilations()
    assert hs.fit("two-step", steps, jobs=1).fits["flag"].str.contains("at bound").any()
    assert compilations() == before


@pytest.mark.parametrize("model", ["context", "hybrid", "network", "timed-causes"])
def test_the_built_in_theories_pass_no_names_to_compiled_code(model):
    """Numba would compile again for each number of states, and take minutes over a large task."""
    mind = hs.Cohort("pit", model, rats=1).protocol.new_mind()
    assert hs.Layout not in Survey(mind, IN_TRIALS).classes
