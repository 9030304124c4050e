"""Makes a clone's scenarios/ the package `habitsim.gallery`. An installed copy has that package, which comes first."""

from pathlib import Path

__path__ = [str(Path(__file__).parents[1] / "scenarios")]
