"""The task as a graph of states and actions, with the path that the rat took."""

import functools
from itertools import pairwise

import networkx as nx
import numpy as np
from markupsafe import Markup
from scipy.optimize import isotonic_regression

from habitsim.display.text import words
from habitsim.minds.model import Model
from habitsim.viewer.drawing import aside, diagram, joined, shortened, tag
from habitsim.viewer.moment import Moment
from habitsim.viewer.panels import panel
from habitsim.viewer.subject import Subject

Node = tuple[str, int]  # ("state", number) or ("move", number)
Edge = tuple[Node, Node]
Point = tuple[float, float]
Cell = tuple[int, float]  # a column, and the distance down it

GAP, ROW, LETTER = 26, 27, 6.1  # sizes in the drawing's units, in which letters are 11 high
LONGEST_NAME, NARROWEST = 16, 290
MOST_MOVES = MOST_STATES = 14  # a larger task is drawn around the path alone
LAST_DECISIONS = 3


@panel(Model, "The task, and the path taken")
def task_graph(moment: Moment) -> Markup:
    subject, layout = moment.subject, moment.layout
    small = len(layout.moves) <= MOST_MOVES and len(layout.states) <= MOST_STATES
    path: list[Edge] = []
    for _, move, next_state in moment.decisions if small else moment.decisions[-LAST_DECISIONS:]:
        known = [("state", next_state)] * (next_state >= 0)
        path += pairwise([("state", int(layout.move_state[move])), ("move", move), *known])
    possible = {*path, *(_edges(subject, (moment.kind,)) if small else ())}
    edges = tuple(sorted(possible | (_edges(subject, tuple(subject.kinds)) if small else set())))
    note = "" if small else aside("The task is too large to draw whole. These are the rat's last decisions.")
    if not edges:
        return joined(note)
    cells, chains, height = _arranged(edges, layout.choice_states)
    labels = {node: _label(moment, node) for node in cells}
    reach = np.zeros(max(column for column, _ in cells.values()) + 1)
    np.maximum.at(reach, [column for column, _ in cells.values()], [_reach(label) for label in labels.values()])
    gap = max(GAP, (NARROWEST - 2 * reach.sum()) / len(reach))
    across, width = np.cumsum(2 * reach + gap) - reach - gap + 2, (2 * reach + gap).sum() - gap + 4
    places = {node: (across[column], y) for node, (column, y) in cells.items()}
    routes = {edge: [(across[column], y) for column, y in chain] for edge, chain in chains.items()}
    visited = {node for edge in path for node in edge}
    lines = [
        tag("path", d=_curve(routes[edge], *(_reach(labels[node]) for node in edge)), class_="taken" * (edge in path))
        for edge in sorted(possible, key=lambda edge: (edge in path, edge))
    ]
    nodes = [_node(node, labels[node], place, node in visited) for node, place in places.items()]
    return joined(diagram(width, height, *lines, *nodes), note)


@functools.lru_cache(maxsize=64)
def _edges(subject: Subject, kinds: tuple[int, ...]) -> frozenset[Edge]:
    """What can happen in these kinds of trial. A Python rule's outcomes show once taken."""
    outcomes = subject.outcomes(kinds)
    choices = {(("state", int(subject.layout.move_state[move])), ("move", move)) for move in outcomes}
    return frozenset(choices | {(("move", move), ("state", state)) for move in outcomes for state in outcomes[move]})


@functools.lru_cache(maxsize=64)
def _arranged(edges: tuple[Edge, ...], choice_states: int) -> tuple[dict[Node, Cell], dict[Edge, list[Cell]], int]:
    """Lay the graph out in columns, with final states last. An edge that skips columns gets a lane in each."""
    graph = nx.DiGraph(edges)
    column: dict[Node, int] = {}
    for root in sorted((node for node in graph if node[0] == "state"), key=lambda n: (graph.in_degree(n) > 0, n)):
        if root not in column:
            column = nx.single_source_shortest_path_length(graph, root) | column
    last = max(place for node, place in column.items() if node[0] == "move") + 1
    column |= {node: last for node in graph if node[0] == "state" and node[1] >= choice_states}
    chains: dict[Edge, list[tuple[object, ...]]] = {
        (a, b): [a, *((*a, lane) for lane in range(column[a] + 1, column[b])), b] for a, b in edges
    }
    lanes = nx.Graph(link for chain in chains.values() for link in pairwise(chain))
    columns = [[node for node in lanes if column.get(node, node[-1]) == place] for place in range(last + 1)]
    height = max(4, *map(len, columns)) * ROW
    down: dict[object, float] = {}
    for nodes in columns * 6:  # each sweep moves a node towards its neighbours, which undoes crossings and bends
        wanted = {
            node: np.mean([down[other] for other in lanes[node] if other in down] or [height / 2]) for node in nodes
        }
        nodes.sort(key=wanted.__getitem__)
        rows = ROW * (np.arange(len(nodes)) + 0.5)
        slack = isotonic_regression([wanted[node] for node in nodes] - rows).x  # the nearest places a row apart
        spread = height * rows / (ROW * len(nodes))
        down |= dict(
            zip(nodes, spread if nodes is columns[0] else rows + slack.clip(0, height - ROW * len(nodes)), strict=True)
        )
    at = {node: (place, down[node]) for place, nodes in enumerate(columns) for node in nodes}
    routes = {edge: [at[node] for node in chain] for edge, chain in chains.items()}
    return {node: at[node] for node in graph}, routes, height


def _label(moment: Moment, node: Node) -> tuple[str, str]:
    """A node's full name, and the text that fits."""
    kind, number = node
    name = words(moment.layout.moves[number][1] if kind == "move" else moment.layout.states[number])
    reward = moment.situation.rewards[number] if kind == "state" else 0
    worth = f" ({reward:+.2g})".replace("-", "−") if reward else ""
    return name + worth, shortened(name, LONGEST_NAME) + worth


def _reach(label: tuple[str, str]) -> float:
    return len(label[1]) * LETTER / 2 + 4


def _curve(route: list[Point], leave: float, arrive: float) -> str:
    """A smooth line from the side of one label to the side of another, with an arrowhead."""
    way = 1 if route[-1][0] > route[0][0] else -1
    drop = 5 * (way < 0)  # a way back runs beside the way out
    (x0, y0), *middle, (x1, y1) = route
    points = [(x0 + way * leave, y0 + drop), *middle, (x1 - way * arrive, y1 + drop)]
    bends = (
        f"C{(a + c) / 2:.0f},{b:.0f} {(a + c) / 2:.0f},{d:.0f} {c:.0f},{d:.0f}" for (a, b), (c, d) in pairwise(points)
    )
    return f"M{points[0][0]:.0f},{points[0][1]:.0f}{''.join(bends)}m{-4 * way},-3l{4 * way},3l{-4 * way},3"


def _node(node: Node, label: tuple[str, str], place: Point, visited: bool) -> Markup:
    (x, y), reach = place, _reach(label)
    box = tag("rect", x=f"{x - reach:.0f}", y=f"{y - 9:.0f}", width=f"{2 * reach:.0f}", height=18, rx=5)
    text = tag("text", label[1], x=f"{x:.0f}", y=f"{y + 4:.0f}")
    return tag("g", tag("title", label[0]), box, text, class_=node[0] + " taken" * visited)
