"""Under NUMBA_BOUNDSCHECK=1, as in the last step of .ci/run, the built-in theories' indices really are checked."""

import numpy as np
import pytest
from numba.core import config

import habitsim as hs

pytestmark = pytest.mark.skipif(not config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")


def test_an_index_past_a_built_in_theorys_array_is_an_error():
    cohort = hs.Cohort("two-step", "model-free", rats=1)
    cohort.rats[0].mind.habit_values = np.zeros(6)[:1]
    with pytest.raises(hs.HabitsimError, match="Trial 1: IndexError"):
        cohort.run_model()
