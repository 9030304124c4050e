"""The page as a Solara component. It passes the browser's requests to a `Tab`, and the tab's view back.

The browser asks for each step of play, so requests take effect in the order in which they were made.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

import solara

from habitsim.runs.storage import csv_bytes
from habitsim.viewer.opening import Opening
from habitsim.viewer.tab import Tab

STYLE = (Path(__file__).parent / "templates" / "page.css").read_text(encoding="utf-8")


@solara.component_vue("templates/page.vue", vuetify=False)
def Shown(
    view: dict[str, Any],
    sections: list[dict[str, Any]],
    served: bool,
    event_act: Callable[[list[Any]], None],
    event_look: Callable[[object], None],
    children: Sequence[Any] = (),
) -> None: ...


def _build_view(tab: Tab) -> dict[str, Any]:
    """Add what the browser needs to create a history entry for each choice."""
    return tab.view() | {"choice_count": tab.choice_count, "previous_address": tab.previous_address.query}


@solara.component
def Page(opening: Opening, query: str | None = None) -> None:
    """In a notebook there is no `query`, since the web address is not ours."""
    tab = solara.use_memo(lambda: Tab(opening, query or ""), [])
    view, set_view = solara.use_state(solara.use_memo(lambda: _build_view(tab) | {"done": 0}, []))
    life = tab.sides[0].rat.life if tab.sides else None
    steps = solara.use_memo(lambda: lambda: csv_bytes(life.steps) if life else b"", [life])

    def act(request: list[Any]) -> None:
        """The reply says which request it answers, so the browser knows what is still to come."""
        number, *action = request
        tab.act(*action)
        set_view(_build_view(tab) | {"done": number})

    def look(_: object) -> None:
        if tab.follow_edits():
            fresh = _build_view(tab)
            set_view(lambda last: fresh | {"done": last["done"]})

    children = [solara.Style(STYLE)]
    if life:
        button = solara.Button("Download all its steps (CSV)", icon_name="mdi-download", text=True, small=True)
        name = f"{life.subject.title.lower().replace(' ', '-')}-steps.csv"
        children.append(solara.FileDownload(steps, name, mime_type="text/csv", children=[button]))
    moving = {key: each for key, each in view.items() if key != "sections"}  # those are sent only when they change
    Shown(
        view=moving,
        sections=cast(Any, view["sections"]),
        served=query is not None,
        event_act=act,
        event_look=look,
        children=children,
    )


def as_widget(opening: Opening) -> Any:
    """The page for a notebook. Showing the element itself would add Solara's layout, which contacts outside sites."""
    return solara.render(Page(opening), handle_error=False)[0]
