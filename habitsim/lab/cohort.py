"""The Mesa model."""

from collections.abc import Mapping, Sequence
from typing import Any

import mesa
import numpy as np
import pandas as pd

from habitsim import limits
from habitsim.design.arms import Arm
from habitsim.design.parameters import whole_number
from habitsim.errors import HabitsimError, require, require_unused, users_code
from habitsim.lab.apparatus import Apparatus
from habitsim.lab.batches import Batch, pad_earlier_rows, replicate_seed
from habitsim.lab.catalogue import ModelLike, ScenarioLike
from habitsim.lab.log import StepLog
from habitsim.lab.protocol import Protocol
from habitsim.lab.rat import Rat
from habitsim.lab.running import Runner
from habitsim.lab.scheduler import Scheduler
from habitsim.lab.tables import Tables, measure_table, steps_table

KEEP = ("steps", "rats")


class Cohort(mesa.Model):
    """Rats going through an experiment. Each Mesa step is one `stride`: a "trial", a "phase" or the "experiment".

    `rats` counts rats per group, leaving out the first `skip_rats`; or `numbers` picks particular ones. Other keywords
    set parameters or keep one level of a factor. The seed is `cohort_seed`; Mesa's ``rng`` and ``iterations`` vary it.
    `per_rat` gives each rat its own value of a model parameter. `arms` gives each its own trials.
    Without `keep_minds`, rats cannot be looked at after they end, and run faster.

    The DataCollector has an agent reporter for each column of the rats table. Its model reporters are ``trial``,
    ``seed``, each measure's mean, and ``tables``, whose `rats` and `steps` are DataFrames. Measures exist at the end.
    """

    running: bool

    def __init__(
        self,
        experiment: ScenarioLike | Protocol = "devaluation",
        model: ModelLike | None = None,
        rats: int = 20,
        cohort_seed: int | None = None,
        stride: str = "phase",
        keep: str = "steps",
        numbers: Sequence[int] | np.ndarray | None = None,
        keep_minds: bool = True,
        per_rat: Mapping[str, Sequence[Any] | np.ndarray] | None = None,
        rng: object = None,
        arms: Sequence[Arm] | None = None,
        skip_rats: int = 0,
        **settings: Any,
    ) -> None:
        self._batch = Batch.running(type(self))
        if not isinstance(experiment, Protocol):
            experiment = Protocol(experiment, model, settings, replicate_seed(cohort_seed, rng, self._batch))
        elif settings or model is not None or replicate_seed(cohort_seed, rng, self._batch):
            raise HabitsimError("A Protocol already has its model, settings and seed.")
        require("value of keep", keep, KEEP)
        super().__init__(rng=experiment.seed)
        self.protocol, self.keep, self.keep_minds = experiment, keep, keep_minds
        if numbers is None:
            rats = whole_number("rats", rats, 1, limits.RATS // len(experiment.groups))
            numbers = experiment.rat_numbers(rats, 1 + whole_number("skip_rats", skip_rats, 0))
        self.numbers = np.asarray(numbers, np.int64)
        if not len(self.numbers) or self.numbers.min() < 1:
            raise HabitsimError("A cohort needs one or more rats, numbered from 1.")
        self._arms = experiment.arms_of(self.numbers)
        self.roster = experiment.roster(self.numbers)
        for name, values in (per_rat or {}).items():
            require("model parameter", name, experiment.parameters)
            self.roster[name] = [experiment.declared[name].parse(value) for value in values]
        self.drawn = {name: self.roster[name].tolist() for name in [*experiment.drawn, *(per_rat or {})]}
        self.mind_streams = experiment.streams(self.numbers, "mind")
        self.apparatus_streams = experiment.streams(self.numbers, "apparatus")
        self.log = self._new_log()
        self.runner, self.scheduler = Runner(self.log), Scheduler(self, stride)
        self.trial = 0  # the most trials that any rat has finished
        self.tables: Tables | None = None
        self._measure_means: dict[str, float] = {}

        means = {name: [Cohort._mean, [self, name]] for name in experiment.blueprint.measures}
        own = {"trial": "trial", "seed": lambda cohort: cohort.protocol.seed, "tables": "tables"}
        self.datacollector = mesa.DataCollector(model_reporters=own | means)
        only_the_end = self._batch is not None and self._batch.period == -1
        if only_the_end:
            self.datacollector.collect(self)  # while there are no rats to record
        arms = arms or [experiment.blueprint.arms[index] for index in self._arms.tolist()]
        self.rats = [Rat(self, *rat) for rat in zip(range(len(arms)), self.numbers.tolist(), arms, strict=True)]
        if not only_the_end:
            self._report(self._rats_table(pd.DataFrame(np.nan, self.roster.index, experiment.blueprint.measures)))
        if self._batch:
            self._batch.require_step_budget(0)
            if not only_the_end:
                self.datacollector.collect(self)

    def _new_log(self) -> StepLog:
        protocol, blueprint = self.protocol, self.protocol.blueprint
        measures = (measure for arm in blueprint.arms for measure in arm.measures.values())
        columns = protocol.model_columns if self.keep == "steps" or any(each.reads_model for each in measures) else None
        kept = np.ones(len(blueprint.labels), bool) if self.keep == "steps" else protocol.measured_kinds
        rows, longest = len(self.numbers) * protocol.steps_per_rat, int(blueprint.longest_trials.max())
        return StepLog(blueprint.layout, columns, kept, rows, longest)

    def new_apparatus(self, arm: Arm, index: int) -> Apparatus:
        """For the rat at this index, with its trials still to be shuffled."""
        return Apparatus.for_arm(self.protocol.blueprint, arm, self.apparatus_streams[index].copy())

    def _report(self, table: pd.DataFrame) -> None:
        """Make each column of the rats table an agent reporter."""
        for name, column in zip(table, table.to_numpy(object).T.tolist(), strict=True):
            self.datacollector.agent_reporters[name] = lambda rat, values=column: values[rat.index]

    def step(self) -> None:
        """Advance every rat by one stride, and collect."""
        self.advance(self.scheduler.stride)

    def advance(self, stride: str) -> None:
        """Advance every rat by a "trial", to the end of its "phase" or to the end of the "experiment", and collect."""
        if not self.running:
            return
        with users_code():
            self.running = self.scheduler.advance(stride)
        if not self.running:
            self._finish()
        self.datacollector.collect(self)
        if self._batch and self.running:
            self._batch.require_step_budget(self.steps)
        elif self._batch:
            self._batch.keep_last_step(self)

    def steps_so_far(self) -> pd.DataFrame:
        """The steps table up to now. With ``keep="rats"``, it has only the trials that are measured."""
        return steps_table(self.log, self.protocol, self.roster)

    def _finish(self) -> None:
        blueprint = self.protocol.blueprint
        steps = steps_table(self.log, self.protocol, self.roster if self.log.detailed else self.roster[["rat"]])
        measures = measure_table(steps, blueprint, self.numbers, self._arms)
        self._measure_means = measures.mean().to_dict()
        rats = self._rats_table(measures)
        if self.rats[0].summary:
            require_unused(self.rats[0].summary, [*rats, "tables"])
            rats = pd.concat([rats, own := pd.DataFrame([rat.summary for rat in self.rats])], axis=1)
            pad_earlier_rows(self.datacollector, own.shape[1])
        self._report(rats)
        self.tables = Tables(rats, steps if self.keep == "steps" else None)
        if not self.keep_minds:
            self.log.release()

    def _rats_table(self, measures: pd.DataFrame) -> pd.DataFrame:
        drawn = [name for name in self.drawn if name not in measures]  # one given `per_rat` may have a measure's name
        return pd.concat([self.roster.drop(columns=list(self.drawn)), measures, self.roster[drawn]], axis=1)

    def _mean(self, measure: str) -> float | None:
        return self._measure_means.get(measure)


def simulated(protocol: Protocol, rats: int, skipped: int = 0, keep: str = "rats") -> Tables:
    """Run a cohort to its end, here and now."""
    cohort = Cohort(protocol, rats=rats, skip_rats=skipped, stride="experiment", keep=keep, keep_minds=False)
    cohort.run_model()
    assert cohort.tables is not None
    return cohort.tables
