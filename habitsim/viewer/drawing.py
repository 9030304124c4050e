"""Small pieces of HTML and SVG for panels. All text is escaped, unless it is already `Markup`."""

import base64
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup, escape

from habitsim.display.palette import BLUE
from habitsim.display.text import readable, words

NEUTRAL = "#B8BEC4"  # for what is left over, such as the action that a state's other actions leave
MOST_ROWS = 30


def tag(name: str, *children: object, **attributes: object) -> Markup:
    """An element. ``tag("b", "text", class_="x", data_name="y")`` has the attributes class and data-name."""
    pairs = "".join(f' {key.rstrip("_").replace("_", "-")}="{escape(value)}"' for key, value in attributes.items())
    return Markup(f"<{name}{pairs}>{''.join(map(escape, children))}</{name}>")


def joined(*parts: object, between: str = "") -> Markup:
    return escape(between).join(map(escape, parts))


def listed(items: Sequence[object], most: int = 6) -> Markup:
    """Items in a sentence: "a, b and c"."""
    shown = [*items[:most], *[f"{len(items) - most:,} more"] * (len(items) > most)]
    return joined(joined(*shown[:-1], between=", "), " and ", shown[-1]) if len(shown) > 1 else joined(*shown)


def counted(count: float, noun: str, plural: str = "") -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """Only what is certain or impossible reads as that."""
    return ">99%" if 0.995 <= share < 1 - 1e-9 else "<1%" if 1e-9 < share <= 0.005 else f"{share:.0%}"


def signed(value: float) -> str:
    return "" if math.isnan(value) else f"{round(value, 2) + 0:+.2f}".replace("-", "−")


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def bold(name: object) -> Markup:
    return tag("b", words(name))


def aside(*text: object) -> Markup:
    return tag("p", *text, class_="aside")


def key(colour: str, *label: object) -> Markup:
    """A label after a swatch of its colour."""
    return tag("span", tag("i", style=f"background:{colour}"), *label, class_="key")


def stack(parts: Iterable[tuple[float, str]]) -> Markup:
    """One bar of (share, colour) parts. Shares that sum to 1 fill it."""
    pieces = (tag("i", style=f"width:{share:.1%};background:{colour}") for share, colour in parts if share > 0.002)
    return tag("span", *pieces, class_="stack")


def table(rows: Iterable[Iterable[object]], header: Iterable[object] = (), kind: str = "") -> Markup:
    """A table whose cells are text or other pieces."""
    head = tag("tr", *(tag("th", cell) for cell in header))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("table", tag("thead", head), tag("tbody", *body), class_=kind)


def diagram(width: float, height: float, *shapes: Markup) -> Markup:
    """A drawing in whose units letters are 11 high. It shrinks to its card only while they stay legible."""
    size = f"min-width:{width / 12.4:.1f}em;max-width:{width / 11.5:.1f}em"
    return tag("svg", *shapes, viewBox=f"0 0 {width:.0f} {height:.0f}", style=size, class_="graph")


def bars(values: Mapping[str, float] | pd.Series, full: float | None = None, colour: str = BLUE) -> Markup:
    """A labelled bar for each value. `full` is the value that fills a bar: by default, the largest."""
    items = list(values.items())[:MOST_ROWS]
    full = full or max((abs(value) for _, value in items), default=0) or 1
    rows = (
        (
            ", ".join(map(words, name)) if isinstance(name, tuple) else words(name),
            stack([(min(abs(value) / full, 1), colour if value >= 0 else NEUTRAL)]),
            signed(value).lstrip("+"),
        )
        for name, value in items
    )
    return joined(table(rows, kind="bars"), _more_rows(len(values)))


def _more_rows(count: int) -> Markup | str:
    return aside(f"The first {MOST_ROWS} of {count:,} rows.") if count > MOST_ROWS else ""


def _frame(frame: pd.DataFrame) -> Markup:
    """With the labels of its rows, unless they only count them."""
    shown = frame.head(MOST_ROWS).set_axis([" ".join(map(str, np.atleast_1d(name))) for name in frame], axis=1)
    text = readable(shown)
    index = shown.index.to_frame(index=False).map(words)
    if not any(frame.index.names) and pd.api.types.is_integer_dtype(frame.index):
        index = index[[]]
    rows = (tuple(labels) + tuple(cells) for labels, cells in zip(index.to_numpy(), text.to_numpy(), strict=False))
    header = [words(name or "") for name in frame.index.names[: index.shape[1]]]
    return joined(table(rows, [*header, *text.columns]), _more_rows(len(frame)))


def as_markup(content: Any) -> Markup:
    """What a panel returned: a piece from this module, text, a dict of numbers, a DataFrame or a Matplotlib figure."""
    if isinstance(content, Mapping | pd.Series):
        return bars(content)
    if isinstance(content, pd.DataFrame):
        return _frame(content)
    if hasattr(content, "savefig"):
        content.savefig(image := io.BytesIO(), format="svg", bbox_inches="tight")
        return tag("img", src=f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}", alt="")
    return escape("" if content is None else content)
