"""A scenario's task graph and timeline."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.text import Text

from habitsim.design.durations import DAY, HOUR, MINUTE, in_words
from habitsim.display.charts import Chart, fill, legend_above, panels
from habitsim.display.palette import GREY, INK, PALE, colour
from habitsim.display.text import words
from habitsim.runs.saved import Saved

STRIDE = 2.8  # inches between layers
MOST_GROUPS = 40
MOST_ARROWS = 60  # beyond this, labels would hide the graph


def draw(result: Saved) -> list[Chart]:
    tables = result.tables
    timeline = _real_timeline(tables["sessions"]) if "sessions" in tables else _timeline(tables["timeline"])
    return [_task_graph(tables["transitions"]), timeline]


def _task_graph(transitions: pd.DataFrame) -> Chart:
    graph = nx.from_pandas_edgelist(transitions, "state", "next_state", create_using=nx.DiGraph)
    starts = list(transitions["state"][transitions["starts_trials"]].unique())
    sources = [state for state in starts if not set(graph.predecessors(state)) - {state}]
    depth: dict[str, int] = {}
    for roots in (sources, starts, list(transitions["state"])):  # each pass places what the last did not reach
        for layer, states in enumerate(nx.bfs_layers(graph, roots)):
            depth = dict.fromkeys(states, layer) | depth
    last = max(depth[state] for state in transitions["state"]) + 1
    layers = pd.Series({state: depth[state] if graph.out_degree(state) else last for state in graph})
    height = layers.groupby(layers).transform("size")
    tall = min(max(3.0, 1.2 * height.max()), 30)
    heights = tall * (1 - (layers.groupby(layers).cumcount() + 0.5) / height)
    place = {state: np.array([STRIDE * layers[state], heights[state]]) for state in graph}  # in inches
    figure, ((axes,),) = panels(1, 1, min(STRIDE * last + 2, 40), tall + 0.4)
    axes.set(xlim=(-1, STRIDE * last + 1), ylim=(-0.2, tall + 0.2), aspect=1)
    axes.set_axis_off()
    rewards = transitions.groupby("next_state")["reward"].first()
    boxes = {}
    for state, (x, y) in place.items():
        label = words(state) + (f"\n{rewards[state]:+g}" if rewards.get(state) else "")
        fill, edge = "white" if graph.out_degree(state) else PALE, 1.8 if state in starts else 0.7
        style = {"boxstyle": "round,pad=0.5", "fc": fill, "lw": edge}
        boxes[state] = axes.text(x, y, label, ha="center", va="center", bbox=style, zorder=3)
    arrows = transitions.groupby(["state", "next_state"], sort=False)
    for (state, target), rows in arrows:
        label = ", ".join(map(words, rows["action"].unique())) if len(arrows) <= MOST_ARROWS else ""
        if state == target:
            axes.annotate(
                f"↻ {label}", place[state], (0, 20), textcoords="offset points", ha="center", size=8, color=GREY
            )
        else:
            line = {"color": colour(list(graph).index(state)), "linestyle": "-" if rows["usual"].any() else "--"}
            straight = layers[target] - layers[state] == 1 and not graph.has_edge(target, state)
            _arrow(axes, boxes[state], boxes[target], label, 0 if straight else 0.2, tall / 2, line)
    caption = "The task. Trials start in a heavy box and end in a grey one. Dashed arrows are some trials' own rules."
    return Chart(
        "task", caption + " They are too many to name: see the task's table." * (len(arrows) > MOST_ARROWS), figure
    )


def _arrow(
    axes: Axes, source: Text, target: Text, label: str, bend: float, middle: float, line: dict[str, Any]
) -> None:
    """An arrow between two boxes, bent away from the figure's middle, with its label near the start."""
    start, end = np.array(source.get_position()), np.array(target.get_position())
    bend *= -1 if end[0] - start[0] > STRIDE and start[1] + end[1] >= 2 * middle else 1
    ends = {"patchA": source.get_bbox_patch(), "patchB": target.get_bbox_patch()}
    style = {"arrowstyle": "-|>", "connectionstyle": f"arc3,rad={bend}", **ends, **line}
    axes.annotate("", tuple(end), tuple(start), arrowprops=style, zorder=4)
    control = (start + end) / 2 + bend * (end - start)[::-1] * [1, -1]
    share = min(0.45, 1.05 / np.hypot(*(end - start)))
    x, y = (1 - share) ** 2 * start + 2 * share * (1 - share) * control + share**2 * end
    axes.text(
        x, y, label, ha="center", va="center", size=8, color=INK, bbox={"fc": "white", "lw": 0, "pad": 1}, zorder=5
    )


def _timeline(timeline: pd.DataFrame) -> Chart:
    groups, phases = list(timeline["group"].unique())[:MOST_GROUPS], list(timeline["phase"].unique())
    figure, ((axes,),) = panels(1, 1, 9, 1.3 + 0.33 * len(groups))
    for index, phase in enumerate(phases):
        rows = timeline[(timeline["phase"] == phase) & timeline["group"].isin(groups)]
        places = [groups.index(group) for group in rows["group"]]
        axes.barh(places, rows["trials"], 0.7, rows["before"], alpha=0.85, label=words(phase), **fill(index))
    axes.set_yticks(range(len(groups)), list(map(words, groups)))
    axes.invert_yaxis()
    axes.set_xlabel("Trial")
    legend_above(figure, axes)
    caption = "Each group's phases. A phase with a criterion is drawn at its longest."
    return Chart("timeline", caption + _left_out(timeline), figure)


def _left_out(table: pd.DataFrame) -> str:
    count = table["group"].nunique()
    return f" These are the first {MOST_GROUPS} of {count:,} groups." * (count > MOST_GROUPS)


def _real_timeline(sessions: pd.DataFrame) -> Chart:
    """Sessions are slivers of a long experiment. So a second panel shows them side by side, with their gaps named."""
    groups, phases = list(sessions["group"].unique())[:MOST_GROUPS], list(sessions["phase"].unique())
    left_out, sessions = _left_out(sessions), sessions[sessions["group"].isin(groups)]
    figure, ((real,), (close,)) = panels(2, 1, 9, 1.0 + 0.4 * len(groups), sharey=True)
    total, length = sessions["ends"].max(), sessions["ends"] - sessions["begins"]
    size, unit = next(
        each
        for each in ((DAY, "Days"), (HOUR, "Hours"), (MINUTE, "Minutes"), (1, "Seconds"))
        if total >= 2 * each[0] or each[0] == 1
    )
    longest = length.groupby(sessions["group"]).sum().max() or 1.0
    width, spaces = (
        length.clip(lower=longest / 60),
        sessions["wait"].notna() * longest / max(8, sessions["session"].max()),
    )
    left = (width + spaces).groupby(sessions["group"]).cumsum() - width
    place = sessions["group"].map(groups.index)
    for index, phase in enumerate(phases):
        mine, style = sessions["phase"] == phase, fill(index) | {"height": 0.6}
        real.barh(
            place[mine],
            length[mine].clip(lower=total / 400) / size,
            left=sessions["begins"][mine] / size,
            label=words(phase),
            **style,
        )
        close.barh(place[mine], width[mine], left=left[mine], **style)
    many = sessions["session"].max() > 14
    repeated = (sessions["wait"] == sessions["wait"].shift()) & (sessions["phase"] == sessions["phase"].shift())
    for row in sessions.index[sessions["wait"].notna() & ~(repeated & many)]:
        text = in_words(sessions["wait"][row])
        close.text(left[row] - spaces[row] / 2, place[row], text, ha="center", va="center", size=7, rotation=90 * many)
    for row in sessions.index[(width > 0.07 * (left + width).max()) & (length > 0)]:
        close.text(
            left[row] + width[row] / 2,
            place[row],
            in_words(length[row]),
            ha="center",
            va="center",
            size=7,
            color="white",
        )
    real.set_yticks(range(len(groups)), list(map(words, groups)))
    real.set(xlabel=unit, ylim=(len(groups) - 0.5, -0.5))
    close.set(xticks=[], xlabel="The same sessions, with the time between them left out")
    legend_above(figure, real)
    caption = "Each group's sessions in real time. One that can end early is drawn at its longest."
    return Chart("timeline", caption + left_out, figure)
