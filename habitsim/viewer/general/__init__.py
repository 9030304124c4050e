"""The panels that every rat has. They belong to `Model`, so every theory inherits them."""

from habitsim.viewer.general import curve, explanation, trial  # isort: skip
from habitsim.viewer.general import graph  # isort: skip

__all__ = ["curve", "explanation", "graph", "trial"]
