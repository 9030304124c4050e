"""What a cell of a data file means, whatever the layout: a name, a number or nothing."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd

MISSING = {"", "na", "nan", "n/a", "#n/a", "<na>", "none", "null", "missed", "_", "."}  # tidied; "_" is a lone hyphen
NUMBER = re.compile(r"[-+]?(\d+|\d*[.,]\d+|\d+\.)([eE][-+]?\d+)?", re.ASCII)
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
TRUTHS = {"true": 1.0, "false": 0.0}


def tidy_name(name: object) -> str:
    """A name without the differences that people do not mean: case, and spaces or hyphens for underscores."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", str(name)).strip()).casefold()


def is_missing(cell: str) -> bool:
    return tidy_name(cell) in MISSING


def each_cell(column: pd.Series, function: Callable[[str], object], dtype: type = object) -> np.ndarray:
    """A function of each cell. A column has few distinct ones, so each is looked at once."""
    codes, cells = pd.factorize(column)
    return np.array([function(cell) for cell in cells], dtype)[codes]


def as_text(column: pd.Series) -> pd.Series:
    """Any column as stripped text, with nothing for an empty cell."""
    codes, values = pd.factorize(column)
    whole = (int(value) if isinstance(value, float | np.floating) and value % 1 == 0 else value for value in values)
    # Our own CSV files put an apostrophe before text that a spreadsheet would run.
    texts = [re.sub(r"^'(?='*[=+\-@])", "", str(value).strip()) for value in whole]
    return pd.Series(np.array([*texts, ""], object)[codes], column.index, dtype=object)


def numbers(column: pd.Series, whole: bool = False) -> np.ndarray:
    """Each cell's number, with a decimal point or comma. It is NaN for a cell that has none, or that might have two.

    1,000 is one only where another cell shows the comma to be a decimal mark. So is 1.000 among `whole` numbers,
    unless they are all written like that.
    """
    cells = {cell: text for cell in column.unique() if NUMBER.fullmatch(text := cell.replace("\u2212", "-"))}
    doubtful = {text for text in cells.values() if MAYBE_THOUSANDS.fullmatch(text)}
    marks = {mark for text in {*cells.values()} - doubtful for mark in ".," if mark in text}
    if "," not in marks and (not whole or all(text.endswith(".000") for text in cells.values())):
        marks.add(".")
    values = {
        cell: float(text.replace(",", ".")) for cell, text in cells.items() if text not in doubtful or marks & {*text}
    }
    return each_cell(column, lambda cell: values.get(cell, TRUTHS.get(cell.lower(), np.nan)), float)


def why_no_number(cell: str) -> str:
    return "may or may not be thousands. Write it without separators" if MAYBE_THOUSANDS.fullmatch(cell) else ""


def plain(column: pd.Series) -> pd.Series:
    """A column for a scenario's own decoding: "" for a missing value, 1 for 1.0, and a point for a decimal comma."""
    written = {}
    distinct = column.drop_duplicates()
    for cell, number in zip(distinct, numbers(distinct, whole=True), strict=True):
        if is_missing(cell) and cell != "none":  # which is a likely name for an outcome
            written[cell] = ""
        elif np.isfinite(number) and {*cell} & {*".,"}:
            written[cell] = f"{number:.0f}" if number % 1 == 0 else cell.replace(",", ".")
    return pd.Series(each_cell(column, lambda cell: written.get(cell, cell)), column.index, dtype=object)
