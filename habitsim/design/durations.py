"""Lengths of time, as people write them."""

import datetime
import math
import re
from numbers import Real
from typing import Any, cast

import numpy as np

from habitsim import limits
from habitsim.errors import HabitsimError

Duration = str | float | datetime.timedelta
MINUTE, HOUR, DAY = 60, 3600, 86400
_UNITS = {
    0.001: "ms msec millisecond",
    1: "s sec second",
    MINUTE: "min minute",
    HOUR: "h hr hour",
    DAY: "d day",
    7 * DAY: "wk week",
}
UNITS = {
    name + s: size for size, names in _UNITS.items() for name in names.split() for s in ("", "s" * (len(name) > 1))
}
_AMOUNT = r"(\d+(?:\.\d*)?|\.\d+)\s*([a-z]+)"


def seconds(name: str, value: object, positive: bool = False) -> float:
    """Text such as "30 days" or "1 h 30 min", a timedelta, or a number of seconds."""
    is_delta = isinstance(value, datetime.timedelta | np.timedelta64)
    total: Any = cast(Any, value) / np.timedelta64(1, "s") if is_delta else value
    if isinstance(value, str) and re.fullmatch(
        rf"-?(\s*{_AMOUNT})+\s*", text := value.strip().lower().replace("−", "-")
    ):
        amounts = [float(number) * UNITS.get(unit, math.nan) for number, unit in re.findall(_AMOUNT, text)]
        total = sum(amounts) * (-1 if text[0] == "-" else 1)
    if isinstance(total, bool) or not isinstance(total, Real) or math.isnan(total):
        raise HabitsimError(f"{name} must be a time such as '20 s', '5 min', '2 h' or '30 days', not {value!r}.")
    if not 0 <= float(total) <= limits.SECONDS or (positive and total == 0):
        raise HabitsimError(f"{name} must be {'above' if positive else 'from'} 0, up to 100 years, not {value!r}.")
    return float(total)


def in_words(total: float) -> str:
    """In the largest unit that leaves a number of at least 2, or a whole one."""
    for size, unit in ((DAY, "days"), (HOUR, "h"), (MINUTE, "min")):
        if total >= 2 * size or total == size:
            return f"{round(total / size, 1):g} {unit}" if total != DAY else "1 day"
    return f"{total:.3g} s"
