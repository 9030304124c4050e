"""Settings for the whole test run."""

import gc

import pytest

gc.set_threshold(50_000, 20, 2)  # as on the command line


@pytest.fixture(autouse=True, scope="module")
def freeze_surviving_objects():
    """Numba keeps millions of objects for each compilation, which every full collection would scan again."""
    yield
    gc.collect()
    gc.freeze()
