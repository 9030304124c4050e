"""Diagrams of the network that rats learn in the transfer experiment."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch, Wedge

from habitsim.display.charts import Chart, letter, panels
from habitsim.display.palette import BLUE, GREY, INK, VERMILION, YELLOW

NODES = {  # the paper's label, and the place
    **{f"sound_{n}": (f"S{n}", 2 * n - 2, 4.7) for n in (1, 2, 3)},
    **{f"cause_sound_{n}": (f"H{n}", 2 * n - 2, 3.6) for n in (1, 2, 3)},
    **{f"food_{n}": (f"F{n}", 2 * n - 2, 2.1) for n in (1, 2, 3)},
    **{f"cause_lever_{n}": (f"H{n + 3}", 4 * n - 4, 0.0) for n in (1, 2)},
    **{f"lever_{n}": (f"L{n}", 4 * n - 4, -1.1) for n in (1, 2)},
    "press": ("A", 2, 0.0),
}
LABEL_PLACES = {  # how far along a link its weight is written, where the middle is a crossing
    ("cause_lever_1", "food_2"): 0.36,
    ("cause_lever_1", "food_3"): 0.78,
    ("cause_lever_2", "food_1"): 0.22,
    ("press", "food_1"): 0.68,
    ("press", "food_2"): 0.28,
}
RADIUS, WEAKEST_SHOWN = 0.31, 0.75
STAGES = {"pavlovian": "After the sounds", "instrumental": "After both levers", "one_lever": "Control: L1 alone"}
KEY = "S: sound, L: lever, H: hidden cause, A: the press, F: food."


def network_chart(links: pd.DataFrame) -> Chart:
    figure, grid = panels(1, 3, 3.6, 4.2)
    for axes, mark, (stage, title) in zip(grid.flat, "abc", STAGES.items(), strict=True):
        weights = _mean_weights(links, stage)
        _draw(axes, weights, dict.fromkeys(NODES, 1.0))
        _write_weights(axes, weights)
        letter(axes, mark, title)
    _legend(figure)
    caption = (
        "Figures 2 and 3. The learned network. Widths and numbers are posterior mean weights, averaged over rats; "
        f"links weaker than {WEAKEST_SHOWN} are left out. The prior says which cause makes which cue (grey). {KEY}"
    )
    return Chart("figures_2_3", caption, figure)


def activation_chart(activations: pd.DataFrame, links: pd.DataFrame) -> Chart:
    figure, grid = panels(2, 2, 3.9, 4.0)
    weights, conditions = _mean_weights(links, "instrumental"), activations.groupby("condition", sort=False)
    for axes, mark, (condition, rows) in zip(grid.flat, "abcd", conditions, strict=True):
        chances = rows.pivot(index="node", columns="action", values="probability").clip(0, 1)
        _draw(axes, weights, chances["press"].to_dict())
        for node, (press, wait) in chances[["press", "wait"]].iterrows():
            _, x, y = NODES[node]
            is_food = node.startswith("food")
            for start, chance in ((0, press), (180, wait if is_food else press)):
                axes.add_artist(Wedge((x, y), RADIUS, start, start + 180, color=YELLOW, alpha=chance, linewidth=0))
            if is_food:
                axes.text(x + 0.38, y + 0.05, f"press {press:.2f}\nwait {wait:.2f}", va="bottom", size=7.5)
        axes.set_xlim(right=5.5)
        letter(axes, mark, condition.capitalize())
    _legend(figure)
    caption = (
        "Figure 4. What each test condition activates at lever 1. Shading is a node's probability: for a food, the "
        f"top half if the rat presses and the bottom half if it waits. Links from inactive nodes are faint. {KEY}"
    )
    return Chart("figure_4", caption, figure)


def _mean_weights(links: pd.DataFrame, stage: str) -> pd.Series:
    weights = links[(links["stage"] == stage) & (links["parent"] != "bias")].groupby(["parent", "child"])["mean"].mean()
    return weights[weights.abs() >= WEAKEST_SHOWN]


def _colour(child: str, weight: float) -> str:
    return GREY if not child.startswith("food") else BLUE if weight > 0 else VERMILION


def _draw(axes: Axes, weights: pd.Series, activity: dict[str, float]) -> None:
    """The nodes, and the links, which fade with their parent's activity."""
    for label, x, y in NODES.values():
        axes.add_artist(Circle((x, y), RADIUS, fill=False, edgecolor=INK, linewidth=0.9, zorder=3))
        axes.text(x, y - 0.015, label, ha="center", va="center", zorder=4)
    for (parent, child), weight in weights.items():
        start, end = np.array(NODES[parent][1:]), np.array(NODES[child][1:])
        rim = (RADIUS + 0.04) * (end - start) / np.hypot(*(end - start))  # Matplotlib is slow to find it
        arrow = FancyArrowPatch(
            tuple(start + rim),
            tuple(end - rim),
            shrinkA=0,
            shrinkB=0,
            arrowstyle="-|>" if weight > 0 else "-",
            mutation_scale=7,
            linestyle="-" if weight > 0 else (0, (3, 1.5)),
            linewidth=0.5 + 0.2 * abs(weight),
            color=_colour(child, weight),
            alpha=0.12 + 0.88 * activity[parent],
        )
        axes.add_artist(arrow)
    axes.set(xlim=(-0.5, 4.5), ylim=(-1.5, 5.1), aspect="equal")
    axes.axis("off")


def _write_weights(axes: Axes, weights: pd.Series) -> None:
    box = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}
    for (parent, child), weight in weights.items():
        if child.startswith("food"):
            along = LABEL_PLACES.get((parent, child), 0.45)
            x, y = (a + along * (b - a) for a, b in zip(NODES[parent][1:], NODES[child][1:], strict=True))
            text = f"{weight:.1f}".replace("-", "\N{MINUS SIGN}")
            axes.text(x, y, text, color=_colour(child, weight), size=8, ha="center", va="center", bbox=box)


def _legend(figure: Figure) -> None:
    marks = [Line2D([], [], color=BLUE, linewidth=1.8), Line2D([], [], color=VERMILION, linewidth=1.8, dashes=(3, 1.5))]
    figure.legend(marks, ["excitatory", "inhibitory"], loc="outside lower center", ncols=2)
