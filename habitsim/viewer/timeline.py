"""The page's time axis, and the tracks drawn along it. A track's size does not grow with the number of trials."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from habitsim.design.durations import in_words
from habitsim.display.palette import colour
from habitsim.display.text import words
from habitsim.lab.log import TRIAL
from habitsim.viewer.drawing import counted, joined, key, percent, tag
from habitsim.viewer.life import Life

BINS, MOST_SESSIONS = 120, 100
NARROWEST_PHASE = 0.15  # before the shares are rescaled. A test of one trial must still be seen and named
WIDTH, HEIGHT = 1000, 100  # of a track, in its own units


class Timeline:
    """Places trials from 0 to 1 across the page. Each series has one value for each of the rat's steps so far."""

    def __init__(self, life: Life, now: int) -> None:
        self.names, self.bounds, self.breaks, self.now = life.phases, life.phase_bounds, life.breaks, now
        self.lengths, trials = np.diff(self.bounds), life.codes[TRIAL, : life.rows[now]]
        shares = np.maximum(self.lengths / life.total, min(NARROWEST_PHASE, 1 / len(self.names)))
        self.shares = shares / shares.sum()
        self.places = np.cumsum([0, *self.shares])

        cuts = zip(self.bounds[:-1], self.bounds[1:], np.ceil(self.shares * BINS).astype(int), strict=True)
        edges = np.unique(np.concatenate([np.linspace(a, b, count + 1).round() for a, b, count in cuts]))
        self._edges = np.append(edges[edges < self.now], self.now)
        self._bin_of_step = np.searchsorted(self._edges, trials) - 1
        self._ends_trial = np.diff(trials, append=0) != 0

    def place(self, trials_done: ArrayLike) -> np.ndarray:
        return np.interp(np.asarray(trials_done), self.bounds, self.places)

    def trial_at(self, place: float) -> int:
        return int(np.ceil(np.interp(place, self.places, self.bounds)))

    def phases(self) -> Markup:
        """The strip of phases, with the current trial marked."""
        current = np.searchsorted(self.bounds, self.now) - 1
        cells = (
            tag(
                "span",
                words(name),
                title=f"{words(name)}: {counted(length, 'trial')}",
                class_="current" * int(index == current),
                style=f"width:{share:.3%}",
            )
            for index, (name, length, share) in enumerate(zip(self.names, self.lengths, self.shares, strict=True))
        )
        strip, delays = tag("div", *cells, self._cursor(), class_="plot phases"), self._delays()
        return tag("div", delays, strip) if delays else strip

    def _delays(self) -> Markup:
        """The time between sessions, above where it passes. Where they crowd, the longest are named."""
        named: dict[float, float] = {}
        timed = (each for each in self.breaks.items() if not np.isnan(each[1]))
        for before, wait in sorted(timed, key=lambda each: -round(each[1]))[:MOST_SESSIONS]:
            place = float(self.place(before))
            if all(abs(place - other) > 0.06 for other in named):
                named[place] = wait
        labels = (tag("span", in_words(round(wait, 3)), style=f"left:{place:.3%}") for place, wait in named.items())
        return tag("div", *labels, class_="delays", title="The time between sessions") if named else Markup()

    def lines(
        self,
        series: Mapping[str, ArrayLike],
        colours: Sequence[str] = (),
        limits: tuple[float, float] | None = None,
    ) -> Markup:
        """A track with a line for each series. NaN leaves a step out."""
        means = np.array([self._binned(values) for values in series.values()])
        known = means[np.isfinite(means)]
        low, high = limits or (known.min(initial=0), known.max(initial=0 if known.any() else 1))
        across = WIDTH * (self.place(self._edges[:-1]) + self.place(self._edges[1:])) / 2
        phase = np.searchsorted(self.bounds, self._edges[1:])
        colours, shapes = colours or [colour(index) for index in range(len(series))], []
        for values, shade in zip(means, colours, strict=True):
            kept = np.isfinite(values)
            points = _points(across[kept], HEIGHT * (high - values[kept]) / (high - low))
            pens = np.where(np.diff(phase[kept], prepend=-1), "M", "L")
            line = "".join(pen + point for pen, point in zip(pens, points, strict=True))
            shapes.append(tag("path", d=line, stroke=shade, class_="line"))
            shapes.append(tag("path", d="".join(f"M{point}h0" for point in points), stroke=shade, class_="dots"))
        if low < 0 < high:
            shapes.insert(0, tag("path", d=f"M0,{HEIGHT * high / (high - low):.1f}h{WIDTH}", class_="border zero"))
        labels = [percent(end) if limits == (0, 1) else f"{end:.3g}".replace("-", "−") for end in (low, high)]
        return self._track(shapes, list(series), colours, labels)

    def shares_of(self, series: Mapping[str, ArrayLike], colours: Sequence[str] = ()) -> Markup:
        """A track of stacked shares that sum to 1, as they stood at the end of each trial."""
        across = np.repeat(WIDTH * self.place(self._edges), 2)[1:-1]
        colours, shapes = colours or [colour(index) for index in range(len(series))], []
        floor = np.full(len(across), float(HEIGHT))
        for values, shade in zip(series.values(), colours, strict=True):
            top = floor - HEIGHT * np.repeat(np.nan_to_num(self._binned(np.where(self._ends_trial, values, np.nan))), 2)
            outline = _points(np.append(across, across[::-1]), np.append(top, floor[::-1]))
            shapes.append(tag("polygon", points=" ".join(outline), fill=shade))
            floor = top
        return self._track(shapes, list(series), colours, (percent(0), percent(1)))

    def _binned(self, values: ArrayLike) -> np.ndarray:
        numbers = np.asarray(values, float)
        known = np.isfinite(numbers)
        bins, count = self._bin_of_step[known], len(self._edges) - 1
        steps = np.bincount(bins, minlength=count)
        return np.bincount(bins, numbers[known], count) / np.where(steps, steps, np.nan)

    def _cursor(self) -> Markup:
        return tag("i", class_="cursor", style=f"left:{self.place(self.now):.3%}")

    def _track(self, shapes: list[Markup], names: list[str], colours: Sequence[str], ends: Sequence[str]) -> Markup:
        borders = tag("path", d="".join(f"M{WIDTH * x:.1f},0v{HEIGHT}" for x in self.places[1:-1]), class_="border")
        if 0 < len(self.breaks) <= MOST_SESSIONS:
            lines = "".join(f"M{WIDTH * self.place(before):.1f},0v{HEIGHT}" for before in self.breaks)
            borders = joined(borders, tag("path", d=lines, class_="border session"))
        chart = tag("svg", *shapes, borders, viewBox=f"0 0 {WIDTH} {HEIGHT}", preserveAspectRatio="none")
        scale = tag("small", ends[0], class_="low"), tag("small", ends[1], class_="high")
        legend = (key(shade, words(name)) for name, shade in zip(names, colours, strict=True))
        return joined(tag("div", *legend, class_="legend"), tag("div", chart, *scale, self._cursor(), class_="plot"))


def _points(across: np.ndarray, down: np.ndarray) -> list[str]:
    return [f"{x:.1f},{y:.1f}" for x, y in zip(across.tolist(), down.tolist(), strict=True)]
