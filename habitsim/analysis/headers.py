"""Find our columns among a user's."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from habitsim.analysis.cells import tidy_name
from habitsim.errors import HabitsimError, unknown

SUBJECT_LIKE = re.compile(r"(subj(ect)?|sub|participant|pp|animal|mouse|rat)?(id|n[or]|num(ber)?|name)?")


class NoHeader(HabitsimError):
    """No row has all of a layout's columns. `nearly` says whether one has most of them."""

    nearly = False


def header_key(name: object) -> str:
    """Equal for subjID, subj_id and Subj.ID."""
    return re.sub(r"[_.]", "", tidy_name(name))


class Form(NamedTuple):
    """A kind of table whose columns are not a fixed list."""

    name: str
    columns: Collection[str]
    named: Callable[[str], str | None]  # our name for a header's key
    fits: Callable[[Collection[str]], bool]  # whether these of our columns are enough


@dataclass(frozen=True)
class Columns:
    """The columns to look for. A header is a row that has all those of one of the `layouts`, or that fits a form."""

    layouts: Sequence[Collection[str]]
    wanted: Collection[str]  # those of the layouts, and optional ones
    noticed: Collection[str]  # read if they are there, though they may be meant as something else
    mapped: Mapping[str, str]  # our names to the user's. An empty one leaves our column out
    forms: Sequence[Form] = ()
    beside_forms: Collection[str] = ()  # that are read with any of those
    hint: str = ""  # about them

    def form_of(self, found: Collection[str]) -> str:
        """The name of the form that has these columns, or "" for one of the layouts."""
        is_layout = any({*layout} <= {*found} for layout in self.layouts)
        return "" if is_layout else next((form.name for form in self.forms if form.fits(found)), "")

    def find(self, rows: Iterable[Sequence[object]]) -> tuple[int, dict[str, int]]:
        """The number of the first row that is a header, and the place in it of each of our columns."""
        nearest: tuple[float, list[str], list[str]] = (0, [], list(self.layouts[0]))
        for number, row in enumerate(rows):
            keys = [header_key(cell) for cell in row]
            places = self._places(keys)
            mapped = {name: places.pop(name) for name in self.mapped if name in places and name not in self._usual}
            for layout in self.layouts:
                if not (missing := [name for name in layout if name not in places]):
                    self._check(row, keys, places)
                    return number, places | mapped
                if (share := 1 - len(missing) / len(layout)) > nearest[0]:
                    nearest = share, [str(cell).strip() for cell in row if str(cell).strip()], missing
            for form in self.forms:
                if form.fits(found := self._in_form(form, keys, places | mapped)):
                    self._check(row, keys, {})
                    name_counts = Counter(map(form.named, keys))
                    for name in found.keys() - self.mapped.keys():
                        if name_counts[name] > 1 and keys.count(header_key(name)) != 1:
                            raise HabitsimError(f"The data has two columns for {name}.")
                    return number, found
        share, theirs, missing = nearest
        if share and self.mapped.get(missing[0]):
            error = NoHeader(str(unknown("column", self.mapped[missing[0]], theirs)))
        elif share and missing[0] in self.mapped:
            error = NoHeader(f"This layout needs its column {missing[0]}, so --column cannot leave it out.")
        else:
            has = f" Its columns are: {', '.join(theirs[:20])}." * bool(share)
            hint = f"--column {missing[0]}=NAME maps one of your own"
            error = NoHeader(f"The data has no column {', '.join(missing)} ({hint}).{has}{self.hint * (share < 0.75)}")
        error.nearly = share >= 0.5
        raise error

    @cached_property
    def _usual(self) -> set[str]:
        return {*self.wanted, *self.noticed}

    def _in_form(self, form: Form, keys: list[str], places: dict[str, int]) -> dict[str, int]:
        """Our own name for a column wins over another one for it."""
        taken = set(map(header_key, self.mapped.values()))
        named = {place: name for place, key in enumerate(keys) if key not in taken and (name := form.named(key))}
        key_set = set(keys)
        found = {
            name: index
            for index, name in named.items()
            if header_key(name) not in key_set or keys[index] == header_key(name)
        }
        found = {name: place for name, place in found.items() if name not in self.mapped}
        return found | {name: place for name, place in places.items() if name in (*self.mapped, *self.beside_forms)}

    def _places(self, keys: list[str]) -> dict[str, int]:
        """A column that the user has mapped takes over from one that happens to have our name."""
        taken = set(map(header_key, self.mapped.values()))
        first = {key: index for index, key in reversed(list(enumerate(keys))) if key}
        sought = {name: key for name in (*self.wanted, *self.noticed) if (key := header_key(name)) not in taken}
        sought |= {name: header_key(theirs) for name, theirs in self.mapped.items()}
        return {name: first[key] for name, key in sought.items() if key in first}

    def _check(self, row: Sequence[object], keys: list[str], places: dict[str, int]) -> None:
        for theirs in self.mapped.values():
            if theirs and header_key(theirs) not in keys:
                raise unknown("column", theirs, [str(cell) for cell in row if str(cell).strip()])
        for name, place in places.items():
            if keys.count(keys[place]) > 1 and (name in self.wanted or name in self.mapped):
                raise HabitsimError(f"The data has two columns called {self.mapped.get(name, name)}.")


def subject_like(header: Iterable[object]) -> list[str]:
    """The columns whose names suggest that they say who the subject is."""
    return [str(name) for name in header if header_key(name) and SUBJECT_LIKE.fullmatch(header_key(name))]
