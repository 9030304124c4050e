"""All that a tab shows, as the query of its web address.

scenario, model, seed, rat    which rat. Without `model`, the scenario's
set:NAME, NAME@MODEL          a scenario's parameter or a sweep's point; a model's, which waits while another is on show
from, choices                 the result or data that it comes from; whether its choices are "recorded" or its "own"
trial                         a number, or "end"
start, cue:NAME               the reader's question
beside, beside:KEY            a second rat, and how it differs from the first
"""

from collections.abc import Mapping
from typing import Self
from urllib.parse import parse_qsl, urlencode

from habitsim import limits
from habitsim.design.parameters import whole_number
from habitsim.errors import require

OF_A_RAT, OF_THE_PAGE = ("scenario", "model", "seed", "rat", "from", "choices"), ("trial", "start", "beside")
BESIDE, SET, CUE, END = "beside:", "set:", "cue:", "end"


class Address(dict[str, str]):
    """Its methods make new addresses, and leave this one alone."""

    @classmethod
    def parse(cls, query: str) -> Self:
        return cls(parse_qsl(query, keep_blank_values=True))

    @property
    def query(self) -> str:
        return urlencode(self, safe=":@/(),")

    def changed(self, changes: Mapping[str, object]) -> Self:
        """None removes a key."""
        return type(self)({key: str(value) for key, value in {**self, **changes}.items() if value is not None})

    def under(self, prefix: str) -> dict[str, str]:
        return {key.removeprefix(prefix): value for key, value in self.items() if key.startswith(prefix)}

    def without(self, *prefixes: str) -> Self:
        return type(self)({key: value for key, value in self.items() if not key.startswith(prefixes)})

    @property
    def trial(self) -> int:
        """It may be past the end, where the rat on show has fewer trials than the last one had."""
        wanted = self.get("trial", 0)
        return limits.TRIALS if wanted == END else whole_number("The trial", wanted, 0, limits.TRIALS)

    def sides(self) -> list[Address]:
        """The keys that make each rat."""
        first = {key: value for key, value in self.without(BESIDE, CUE).items() if key not in OF_THE_PAGE}
        second = first | self.under(BESIDE)
        for key in (key for key in second if not key.startswith(SET) and "@" not in key):
            require("part of the address", key, OF_A_RAT)
        return [Address(first), Address(second)] if "beside" in self or self.under(BESIDE) else [Address(first)]

    def model_settings(self) -> dict[str, dict[str, str]]:
        """By the model's address."""
        found: dict[str, dict[str, str]] = {}
        for key, value in self.without(SET).items():
            name, at, model = key.partition("@")
            if at:
                found.setdefault(model, {})[name] = value
        return found
