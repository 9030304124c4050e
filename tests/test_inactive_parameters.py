"""A parameter that has no effect, given the other parameters, gets a remark."""

import numpy as np
import pytest
from helpers import scenario

import habitsim as hs
from habitsim.lab.catalogue import find_model
from habitsim.lab.inactive_parameters import describe_inactive_parameters
from habitsim.lab.protocol import Protocol
from habitsim.minds import MODELS
from habitsim.minds.inactivity import collect_inactivity_rules

CHOICES = {"box": {"press": hs.chance(0.6, "food", "nothing"), "wait": "nothing"}}
REWARDS = {"food": 1, "nothing": 0}
SALIENCE_REMARK = (
    "In model-based, the value of outcome_salience has no effect on choices or values, because forgetting=0."
)


def make_design(first=None, second=None, **declarations):
    """Two phases, which make these changes to the model's parameters."""
    trials = [hs.Trial("box", cues, name=cues[0]) for cues in (["tone"], ["light", "tone"])]
    phases = [
        hs.Phase("first", *trials, repeat=8, parameters=first or {}),
        hs.Phase("second", *trials, repeat=8, parameters=second or {}, delay="1 day"),
    ]
    task = hs.Task(CHOICES, REWARDS, passive="wait")
    return scenario({}, {}, phases, {"rate": hs.Rate("press")}, task=lambda self: task, **declarations)


def get_remarks(design, model="model-based", **settings):
    return describe_inactive_parameters([Protocol(design, model, settings)])


def filter_remarks(result):
    return [remark for remark in result.info["remarks"] if "has no effect" in remark]


def choose_other_value(parameter):
    if parameter.choices:
        return next(choice for choice in parameter.choices if choice != parameter.default)
    if parameter.type is bool:
        return not parameter.default
    default = getattr(parameter.default, "centre", parameter.default)
    return default + 1 if parameter.type is int else default / 2 or 0.5


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_every_declared_rule_is_true(model):
    """Under each rule's conditions, changing its parameters leaves the probabilities and values unchanged."""
    cls = find_model(model).cls
    parameters = cls.parameters()
    rules = [rule for rule in collect_inactivity_rules(cls) if rule.conditions.keys() <= parameters.keys()]
    assert rules
    for rule in rules:
        names = [name for name in rule.parameters if name in parameters]
        changes = {name: choose_other_value(parameters[name]) for name in names}
        baseline, changed = (
            hs.run(make_design(), model, rats=2, jobs=1, settings={**rule.conditions, **settings})
            for settings in ({}, changes)
        )
        columns = ["p_action", "value_press", "value_wait"]
        np.testing.assert_allclose(changed.steps[columns], baseline.steps[columns], atol=1e-9, err_msg=str(rule))
        for name in names:
            assert any(f"the value of {name} has" in remark for remark in filter_remarks(changed))


def test_a_setting_gets_a_remark_only_while_it_is_inactive():
    assert get_remarks(make_design(), outcome_salience=5) == [SALIENCE_REMARK]
    assert get_remarks(make_design()) == []
    assert get_remarks(make_design(), outcome_salience=5, forgetting=0.1) == []
    assert get_remarks(make_design(), outcome_salience=5, forgetting="uniform(0,0.5)") == []
    assert get_remarks(make_design(second={"forgetting": 0.1}), outcome_salience=5) == []
    assert get_remarks(make_design(second={"forgetting": hs.Times(2)}), outcome_salience=5) == [SALIENCE_REMARK]


def test_a_variant_and_a_subclass_get_a_remark():
    salient = type("Salient", (find_model("model-based").cls,), {"outcome_salience": 5.0})
    for model in ("model-based(outcome_salience=5)", salient):
        (remark,) = get_remarks(make_design(), model)
        assert "outcome_salience" in remark


def test_a_phase_is_judged_by_its_own_parameters():
    (remark,) = get_remarks(make_design({"forgetting": 0.1}, {"outcome_salience": 5}))
    assert "outcome_salience in phase 'second'" in remark
    assert get_remarks(make_design({"forgetting": 0.1, "outcome_salience": 5})) == []
    # The habits that are learned in the first phase control choice in the second.
    assert get_remarks(make_design({"weight": 1, "trace": 0.1}), "hybrid") == []


def test_a_group_value_needs_an_effect_in_some_group():
    def get_parameters(self):
        return {"outcome_salience": 5, "forgetting": self.dose}

    design = make_design(dose=hs.Factor(0.0, 0.2), model_parameters=get_parameters)
    assert get_remarks(design) == []
    (remark,) = get_remarks(design, dose=0.0)
    assert "outcome_salience in model_parameters()" in remark


def test_a_setting_that_is_always_replaced_gets_a_remark():
    (remark,) = get_remarks(make_design({"beta": 1}, {"beta": 2}), beta=3)
    assert "replace it in every trial" in remark
    assert get_remarks(make_design({"beta": 1}, {"beta": hs.Times(2)}), beta=3) == []


def test_a_user_defined_method_may_give_a_parameter_an_effect():
    class Scaled(hs.Planner):
        def action_probabilities(self, values, moves):
            return super().action_probabilities(values * self.hypotheses, moves)

    assert get_remarks(make_design(), Scaled, hypotheses=5) == []
    assert len(get_remarks(make_design(), Scaled, outcome_salience=5)) == 1


def test_a_sweep_needs_an_effect_at_some_point():
    def sweep(vary, **settings):
        return filter_remarks(hs.sweep(make_design(), vary, model="model-based", rats=2, jobs=1, **settings))

    assert sweep({"outcome_salience": [1, 5]}) == [SALIENCE_REMARK]
    assert sweep({"forgetting": [0, 0.2]}, outcome_salience=5) == []


@pytest.mark.slow
def test_every_command_reports_the_remark():
    design = make_design(
        model="model-based", contrasts=[hs.Difference("rate", group=("a", "b"))], group=hs.Factor(*"ab")
    )
    result = hs.run(design, rats=2, jobs=1, outcome_salience=5)
    data = result.steps.loc[:, :"next_state"]
    results = [
        result,
        hs.describe(design, outcome_salience=5),
        hs.check(design, outcome_salience=5),
        hs.power(design, [2], 2, jobs=1, outcome_salience=5),
        hs.compare(design, data, rats=2, jobs=1, outcome_salience=5),
        hs.replay(design, data, jobs=1, outcome_salience=5),
        hs.fit(design, data, also=["outcome_salience"], starts=1, jobs=1),
        hs.recover(design, rats=2, starts=1, jobs=1, outcome_salience=5),
    ]
    assert [filter_remarks(result) for result in results] == [[SALIENCE_REMARK]] * len(results)
    assert filter_remarks(hs.fit(design, data, also=["forgetting"], starts=1, jobs=1, outcome_salience=5)) == []


@pytest.mark.slow
def test_a_fit_does_not_free_a_parameter_that_the_settings_make_inactive():
    data = hs.run("two-step", rats=1, trials=30, jobs=1).steps
    free = hs.fit("two-step", data, ["hybrid", "hybrid(weight=1)"], trials=30, starts=1, jobs=1).info["free"]
    assert {*free["hybrid"]} - {*free["hybrid(weight=1)"]} == {"weight", "trace"}
