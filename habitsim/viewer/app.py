"""The module that Solara's server runs for each tab."""

from collections.abc import Sequence
from typing import Any

import solara

from habitsim.viewer import page
from habitsim.viewer.opening import Opening

opening: Opening | None = None  # set before the server starts


@solara.component
def Layout(children: Sequence[Any] = ()) -> None:
    solara.Div(children=list(children), classes=["habitsim-window"])


@solara.component
def Page() -> None:
    query = solara.use_router().search
    solara.Title("habitsim")
    assert opening is not None
    page.Page(opening, query or "")
