"""The likelihood as a function, for other people's optimisers and samplers."""

import math
import pickle
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from habitsim.analysis.sheets import Data
from habitsim.commands.fit import read_to_fit
from habitsim.commands.inputs import checked_histories, require_order, suited, with_trials
from habitsim.errors import HabitsimError, require, users_code
from habitsim.fitting.freedom import Freedom
from habitsim.fitting.histories import estimate
from habitsim.fitting.responding import replays_of
from habitsim.fitting.space import Space
from habitsim.lab.catalogue import ModelLike, ScenarioLike
from habitsim.runs.shipping import ship
from habitsim.runs.study import Study, merged

DECISIONS_IN_A_CALL = 1_000_000


class Likelihood:
    """The log likelihood of recorded choices, as a function of the parameters that `habitsim.fit` would leave free.

    Call it with a value for each of its `names`, in that order or by name; or with rows of such values. It gives minus
    infinity outside a parameter's range, and NaN where a random model's histories cannot be trusted. The same values
    always give the same number. `bounds` and `start` suit an optimiser. The arguments are those of `habitsim.fit`.
    """

    def __init__(
        self,
        scenario: ScenarioLike,
        data: Data,
        model: ModelLike | None = None,
        seed: int = 0,
        *,
        free: Sequence[str] = (),
        also: Sequence[str] = (),
        histories: int | None = None,
        columns: Mapping[str, str | None] | None = None,
        settings: Mapping[str, Any] | None = None,
        **more_settings: Any,
    ) -> None:
        study = Study(scenario, model, 1, seed, settings=merged(settings, more_settings), fitting=True, counts=True)
        if len(study.models) > 1:
            raise HabitsimError("A Likelihood is of one model.")
        freedom, self._histories = Freedom.of(free, also, None), checked_histories(histories)
        records = with_trials(read_to_fit(study, data, columns, freedom), "A Likelihood")
        study, freedom = suited(study, records, True), freedom._replace(scored=records.scored)
        self._protocol, self._subjects = study.first, records.subjects
        axes = {
            axis.name: axis for axis in freedom.axes([study.first])[0] if axis.name not in self._subjects[0].parameters
        }
        space = Space([axes[name] for name in dict.fromkeys([*freedom.free, *axes])])
        self.names, self.bounds = list(space.names), [(axis.low, axis.high) for axis in space.axes]
        require_order(study, records, {study.first.model.name: self.names})
        self.start = space.table(space.starts(1))[0]
        declared = [study.first.declared[name] for name in self.names]
        self._range = np.array([(each.minimum, each.maximum) for each in declared]).reshape(-1, 2).T
        self._whole, self._local = np.array([axis.whole for axis in space.axes], bool), threading.local()

    @property
    def subjects(self) -> list[str]:
        return [subject.name for subject in self._subjects]

    def of(self, subject: object) -> Likelihood:
        """The likelihood of one subject."""
        require("subject", name := str(subject), self.subjects)
        if self.subjects.count(name) > 1:
            raise HabitsimError(f"Several groups have a subject {name!r}. Give each its own name.")
        one = object.__new__(type(self))
        vars(one).update(vars(self), _subjects=[self._subjects[self.subjects.index(name)]], _local=threading.local())
        return one

    def __call__(self, values: Any = None, /, **named: float) -> Any:
        """The sum over subjects: a number, or one for each row."""
        rows = self._rows(values, named)
        totals = self._scores(np.atleast_2d(rows))[:, :, 0].sum(axis=1)
        return totals if rows.ndim == 2 else float(totals[0])

    def each(self, values: Any = None, /, **named: float) -> pd.DataFrame:
        """Each subject's ``log_likelihood`` and ``mc_error``. Rows of values are now one for each subject.

        A table that has a column or an index called rat, such as a fit's, may be in any order.
        """
        if isinstance(values, pd.DataFrame) and "rat" in (*values, *values.index.names):
            rats = (values["rat"] if "rat" in values else values.index.get_level_values("rat")).astype(str).tolist()
            if rats != self.subjects and (sorted(rats) != sorted({*self.subjects}) or len(rats) < len(self.subjects)):
                raise HabitsimError("The table needs one row for each subject, under its name.")
            values = values if rats == self.subjects else values.iloc[list(map(rats.index, self.subjects))]
        if (rows := self._rows(values, named)).ndim == 2 and len(rows) != len(self._subjects):
            raise HabitsimError(f"Give one row of values, or one for each of the {len(self._subjects)} subjects.")
        who = np.arange(len(self._subjects))
        scores = self._lives(who, np.broadcast_to(rows, (len(who), len(self.names))))
        return pd.DataFrame({"rat": self.subjects, "log_likelihood": scores[:, 0], "mc_error": scores[:, 1]})

    def __getstate__(self) -> bytes:
        return ship({name: value for name, value in vars(self).items() if name != "_local"})

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state), _local=threading.local())

    def _rows(self, values: Any, named: Mapping[str, float]) -> np.ndarray:
        if values is not None and named:
            raise HabitsimError("Give the values in order or by name, not both.")
        if isinstance(values, pd.DataFrame | pd.Series) and {*self.names} & {*values.keys()}:
            values = {name: values[name] for name in self.names if name in values}
        if isinstance(values := named if values is None else values, Mapping):
            for name in values:
                require("free parameter", name, self.names)
            if missing := [name for name in self.names if name not in values]:
                raise HabitsimError(f"The likelihood needs a value for {', '.join(missing)}.")
            values = np.transpose(np.broadcast_arrays(*(values[name] for name in self.names)))
        try:
            rows = np.atleast_1d(np.array(values, float))
        except TypeError, ValueError:
            raise HabitsimError("The likelihood takes numbers.") from None
        if rows.ndim > 2 or rows.shape[-1] != len(self.names):
            raise HabitsimError(
                f"The likelihood takes {len(self.names)} values ({', '.join(self.names)}), or rows of them."
            )
        return np.where(self._whole, rows.round(), rows)

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        count = len(self._subjects)
        return self._lives(np.arange(len(rows) * count) % count, rows.repeat(count, axis=0)).reshape(
            len(rows), count, 2
        )

    def _lives(self, who: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Life x (log likelihood, error)."""
        if not hasattr(self._local, "replays"):  # each thread has its own
            self._local.replays = replays_of(self._protocol, self._subjects, self.names, self._histories)
        replays, scores = self._local.replays, np.zeros((len(who), 2))
        allowed = ((self._range[0] <= rows) & (rows <= self._range[1]) & np.isfinite(rows)).all(axis=1)
        scores[~allowed, 0] = -math.inf
        lives, size = (
            np.flatnonzero(allowed & (replays.decisions[who] > 0)),
            DECISIONS_IN_A_CALL // replays.decisions.max() + 1,
        )
        with users_code():
            for batch in (lives[first : first + size] for first in range(0, len(lives), size)):
                log_p, lengths = replays.play(who[batch], rows[batch]).log_p, replays.decisions[who[batch]]
                scores[batch, 0] = np.add.reduceat(log_p, np.cumsum(lengths) - lengths)
                for life in batch[(replays.work() > 0) | replays.is_open(who[batch])]:
                    scores[life] = estimate(replays, who[life], rows[life], self._histories).scores
        return scores
