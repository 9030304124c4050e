"""Code outside a model cannot create an attribute that nothing would read."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import habitsim as hs


def make_cohort(model):
    return hs.Cohort("two-step", model, rats=1, trials=5)


@pytest.mark.parametrize("part_name", ["mind", "planner", "world_model", "particle_filter", "response_rule"])
@pytest.mark.parametrize(("name", "intended"), [("betta", "beta"), ("Alpha", "alpha"), ("planer", "planner")])
def test_a_misspelled_name_is_refused_on_the_model_and_its_parts(part_name, name, intended):
    part = getattr(make_cohort("context").rats[0], part_name)
    with pytest.raises(hs.HabitsimError, match=f"{name} would have no effect.*Did you mean '{intended}'"):
        setattr(part, name, 3)
    assert not hasattr(part, name)


def test_a_misspelled_method_and_a_parameter_of_another_theory_are_refused():
    (rat,) = make_cohort("model-free").rats
    with pytest.raises(hs.HabitsimError, match="Did you mean 'action_probabilities'"):
        rat.mind.action_probabilites = lambda trial, moves: moves
    with pytest.raises(hs.HabitsimError, match="Unknown parameter 'particles'"):
        rat.mind.particles = 10


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from(["beta", "learning_rate", "trace", "discount", "lapse"]), st.integers(0, 3))
def test_any_doubled_letter_is_refused_and_the_parameter_is_assignable(name, index):
    mind = make_cohort("model-free").rats[0].mind
    with pytest.raises(hs.HabitsimError, match=name):
        setattr(mind, name[: index + 1] + name[index:], 0.25)
    setattr(mind, name, 0.25)
    assert getattr(mind.response_rule, name) == 0.25


def store_count(model, count):
    model.trial_count = count


class Counting(hs.Model):
    def action_probabilities(self, trial, moves):
        self.last_moves = moves
        return np.full(len(moves), 1 / len(moves))

    def end_trial(self, trial):
        store_count(self, getattr(self, "trial_count", 0) + 1)

    def summary(self):
        return {"label": self.label}


def test_a_model_creates_attributes_in_its_methods_and_receives_those_that_it_reads():
    cohort = make_cohort(Counting)
    mind = cohort.rats[0].mind
    mind.end_trial(None)
    mind.label = "lesion"
    mind._note = "private names are not checked"
    cohort.run_model()
    assert mind.trial_count == 6
    assert cohort.tables.rats["label"].tolist() == ["lesion"]


@pytest.mark.slow
def test_a_replaced_method_runs_and_can_create_attributes():
    cohort = make_cohort("context")
    (rat,) = cohort.rats

    def choose_first(values, moves):
        rat.planner.was_called = True
        return np.eye(len(moves))[0]

    rat.planner.action_probabilities = choose_first
    cohort.run_model()
    assert rat.planner.was_called
    assert (cohort.tables.steps["p_action"] == 1).all()


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("beta", "x", "must be a number"), ("beta", None, "must be a number"), ("value", 1, "is a method")],
)
def test_a_value_of_the_wrong_type_is_refused(name, value, message):
    (rat,) = hs.Cohort("two-step", "pearce-hall", rats=1).rats
    with pytest.raises(hs.HabitsimError, match=message):
        setattr(rat.mind, name, value)


def test_a_misspelled_part_on_the_agent_is_refused():
    cohort = hs.Cohort("two-step", "context", rats=1)
    cohort.rats[0].planer = cohort.rats[0].planner
    with pytest.raises(hs.HabitsimError, match="Assign rat.mind.planner"):
        cohort.step()
