"""How a theory puts its own panels on the page."""

from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from markupsafe import Markup

from habitsim.errors import HabitsimError, require, users_code
from habitsim.minds.model import Model
from habitsim.minds.parts import Part
from habitsim.viewer.drawing import as_markup, tag

PLACES = ("card", "wide", "timeline", "story", "what_if")


class Panel(NamedTuple):
    title: str
    place: str
    draw: Callable[[Any], Any]

    def render(self, shown: object) -> Markup:
        """The panel's HTML, which is empty if it has nothing to show. A fault shows in its place."""
        try:
            with users_code():
                return as_markup(self.draw(shown))
        except Exception as error:
            return tag("p", f"This panel failed. {explained(error)}", class_="failure")


_PANELS: WeakKeyDictionary[type, dict[str, Panel]] = WeakKeyDictionary()


def panel[F: Callable[[Any], Any]](model: type[Part], title: str, place: str = "card") -> Callable[[F], F]:
    """Show a function's result on the live page, for rats that have this model or part, or a subclass of it.

    The function takes a `Moment`, and returns text, a dict of numbers, a DataFrame, a Matplotlib figure, or pieces
    from `habitsim.viewer.drawing`. None leaves the panel out. A subclass's panel replaces an inherited one
    of the same title.

    `place` is "card", "wide" (a wider card), "timeline" (a track under the phases), "story" (a sentence at the top)
    or "what_if" (a column of that table, whose function takes a `Probe`).
    """
    if not (isinstance(model, type) and issubclass(model, Part)):
        raise HabitsimError(f"A panel belongs to the class of a model or of one of its parts, not to {model!r}.")
    require("place", place, PLACES)

    def register(draw: F) -> F:
        _PANELS.setdefault(model, {})[title] = Panel(title, place, draw)
        return draw

    return register


def panels_of(model: type[Model], place: str) -> list[Panel]:
    """A model's panels for one place, inherited ones first, and then those of its parts."""
    owners = dict.fromkeys(base for holder in (model, *model.parts.values()) for base in reversed(holder.__mro__))
    by_title = {title: each for owner in owners for title, each in _PANELS.get(owner, {}).items()}
    return [each for each in by_title.values() if each.place == place]


def explained(error: Exception) -> str:
    return str(error) if isinstance(error, HabitsimError) else f"{type(error).__name__}: {error}"
