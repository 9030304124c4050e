"""Read files of data into tables of text, indexed by the row numbers that their owner sees."""

import csv
import glob
import io
import itertools
import os
import re
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from bs4 import UnicodeDammit

from habitsim import limits
from habitsim.analysis.cells import as_text
from habitsim.analysis.forms import MEANS, SCORES
from habitsim.analysis.headers import Columns, NoHeader, header_key
from habitsim.errors import HabitsimError, located
from habitsim.runs.disk import is_clutter, read_json
from habitsim.runs.folder import RECORD, STAGE, listed_files, mend
from habitsim.runs.saved import PARAMETER_COLUMNS, parameter_columns
from habitsim.runs.storage import STEPS

type OneData = str | os.PathLike[str] | pd.DataFrame
type Data = OneData | Sequence[OneData]
SEPARATORS = ",;\t| "
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm", ".parquet")
TITLE_ROWS = 50  # the header is looked for this far down


@dataclass(frozen=True, eq=False)
class Sheet:
    """The data of one file, sheet or DataFrame."""

    table: pd.DataFrame  # our columns
    header: list[object]  # all the user's
    places: Sequence[int]  # of ours among those
    place: str = ""  # where it is, if there are several
    name: str = ""  # its subject, if it has no column for one
    parameters: list[str] | None = None  # where habitsim is known to have written it: the columns that are parameters


@dataclass(eq=False)
class Reading:
    """All that a `Data` argument holds."""

    sheets: list[Sheet] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def listed(data: Data) -> list[Any]:
    return list(data) if isinstance(data, list | tuple) else [data]


def read(data: Data, columns: Columns) -> Reading:
    """Read files, folders of files, patterns such as ``data/*.csv`` and DataFrames."""
    sources = [source for each in listed(data) for source in _sources(each)]
    reading = Reading(files=[source for source in sources if isinstance(source, Path)])
    if not sources:
        raise HabitsimError("The list of data is empty.")
    if sum(file.stat().st_size for file in reading.files) > limits.BYTES_OF_DATA:
        raise HabitsimError(f"The data is larger than the limit of {limits.BYTES_OF_DATA / 2**30:g} GiB.")
    collection = len(sources) > 1 or reading.files != [_path(listed(data)[0])]
    stems = [file.stem for file in reading.files]
    for number, source in enumerate(sources, start=1):
        is_file = isinstance(source, Path)
        place = (str(source) if is_file else f"table {number}") * (len(sources) > 1)
        name = (source.stem if len({*stems}) == len(stems) else source.as_posix()) if is_file and collection else ""
        with located(place) if place else nullcontext():
            sheets = _from_file(source, columns, reading.remarks) if is_file else [_from_frame(source, columns)]
        for sheet in sheets:
            if sheet.name and name and len(sources) > 1:
                sheet = replace(sheet, name=f"{name}/{sheet.name}")
            where = ", ".join(filter(None, [place, sheet.place]))
            reading.sheets.append(replace(sheet, place=where, name=sheet.name or name))
    return reading


def _path(data: object) -> Path | None:
    return Path(data).expanduser() if isinstance(data, str | os.PathLike) else None


def _sources(data: object) -> list[Any]:
    if isinstance(data, pd.DataFrame):
        return [data]
    if (path := _path(data)) is None:
        raise HabitsimError(f"The data must be files, a folder or DataFrames, not a {type(data).__name__}.")
    if os.path.isfile(path):  # noqa: PTH113  (Path raises on a name that Windows does not allow)
        return [path]
    if os.path.isdir(path):  # noqa: PTH112
        mend(path)
        if results := listed_files(path):
            return _saved_steps(path, results)
        found = list(path.iterdir())
    else:
        found = list(map(Path, glob.glob(str(path))))  # noqa: PTH207  (Windows leaves patterns to the program)
    found = [each for each in found if not (is_clutter(each) or listed_files(each) or (each / STAGE).is_dir())]
    if folders := list(filter(Path.is_dir, found)):
        raise HabitsimError(
            f"{folders[0]} is a folder within the data. Give a pattern for the files, as in data/*/*.csv."
        )
    if not found:
        raise HabitsimError(f"Cannot read {path}: there is no such file, or it is an empty folder.")
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.as_posix()))


def _saved_steps(folder: Path, results: list[str]) -> list[Path]:
    """A folder of results stands for its steps, or else its rats, unless it holds other tables too."""
    for file in folder.iterdir():
        if file.suffix.lower() in TABLE_SUFFIXES and file.name not in results and not is_clutter(file):
            raise HabitsimError(f"{folder} holds both habitsim's results and {file.name}. Name the files to read.")
    steps = [name for name in results if name == "steps.csv"] or [name for name in results if name.startswith(STEPS)]
    if not (steps := steps or [name for name in results if name == "rats.csv"]):
        raise HabitsimError(f"The results in {folder} have no steps, and no rats.")
    return [folder / name for name in steps]


def _from_file(path: Path, columns: Columns, remarks: list[str]) -> list[Sheet]:
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise HabitsimError(f"Save {path} as .xlsx or .csv.")
    try:
        content = path.read_bytes()
        if suffix in (".xlsx", ".xlsm"):
            return _from_workbook(content, columns, remarks)
        if suffix == ".parquet":
            sheet = _from_frame(pd.read_parquet(io.BytesIO(content)), columns)
        else:
            sheet = _from_text(content, columns)
    except (OSError, csv.Error, zipfile.BadZipFile, pyarrow.ArrowException, KeyError, SyntaxError) as error:
        raise HabitsimError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    for folder in path.absolute().parents[:3]:
        if path.absolute().relative_to(folder).as_posix() in listed_files(folder):
            return [replace(sheet, parameters=parameter_columns(read_json(folder / RECORD)))]
    return [sheet]


def _from_frame(frame: pd.DataFrame, columns: Columns) -> Sheet:
    parameters = frame.attrs.get(PARAMETER_COLUMNS)
    named = [name for name in frame.index.names if name is not None and name not in frame]
    frame = (frame.reset_index(named) if named else frame).set_axis(range(1, len(frame) + 1))
    sheet = _under_header(frame, list(frame.columns), columns.find([list(frame.columns)])[1])
    return replace(sheet, parameters=parameters)


def _from_workbook(content: bytes, columns: Columns, remarks: list[str]) -> list[Sheet]:
    """Every sheet that has a header. One that has none is left out, unless it looks like more of the data."""
    with pd.ExcelFile(io.BytesIO(content), "openpyxl") as book:
        hidden = {sheet.title for sheet in book.book.worksheets if sheet.sheet_state != "visible"}
        grids = pd.read_excel(book, None, header=None, dtype=object, keep_default_na=False)
    grids = {name: grid for name, grid in grids.items() if len(grid)}
    found: dict[str, Sheet] = {}
    others: dict[str, NoHeader] = {}
    for name, grid in grids.items():
        with located(f"Sheet {name!r}") if len(grids) > 1 else nullcontext():
            try:
                row, places = columns.find(top := grid.head(TITLE_ROWS).to_numpy().tolist())
            except NoHeader as complaint:
                others[name] = complaint
            else:
                found[name] = _under_header(grid.set_axis(range(1, len(grid) + 1))[row + 1 :], top[row], places)
    summaries = [name for name, sheet in found.items() if columns.form_of(sheet.table) in (SCORES, MEANS)]
    for name in summaries * (len(summaries) < len(found)):
        remarks.append(f"The sheet {name!r} has only scores or means, and was not read.")
        del found[name]
    for name, why in sorted(others.items(), key=lambda item: not item[1].nearly):
        if why.nearly or not found or any(_continues(grids[name], sheet, columns) for sheet in found.values()):
            raise HabitsimError(f"Sheet {name!r}: {why}")
    if not found:
        raise HabitsimError("The workbook is empty.")
    remarks += [f"The sheet {name!r} has none of the data's columns, and was not read." for name in others]
    if (several := len(found) > 1) and hidden & found.keys():
        raise HabitsimError(f"The hidden sheet {min(hidden & found.keys())!r} has data too. Show it, or delete it.")
    return [replace(each, place=f"sheet {name!r}", name=name) if several else each for name, each in found.items()]


def _continues(grid: pd.DataFrame, sheet: Sheet, columns: Columns) -> bool:
    """Whether a sheet has a column of the same codes for each of the data's own. Subjects and trials may differ."""
    layout = next((layout for layout in columns.layouts if {*layout} <= {*sheet.table}), None)
    if layout is None:  # a form, whose header it nearly has
        top = {header_key(cell) for cell in grid.head(TITLE_ROWS).to_numpy().ravel()}
        return grid.shape[1] == len(sheet.header) and 2 * sum(header_key(each) in top for each in sheet.header) > len(
            sheet.header
        )
    coded = [
        {*sheet.table[name]} for name in layout if name not in ("rat", "trial") and sheet.table[name].nunique() < 50
    ]
    cells = [as_text(grid[place]) for place in grid]
    matches = [
        {place for place, each in enumerate(cells) if each[each != ""].isin(codes).mean() > 0.6} for codes in coded
    ]
    return all(matches) and len(set().union(*matches)) >= len(coded) > 0


def _from_text(content: bytes, columns: Columns) -> Sheet:
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup if content else ""
    if decoded is None or "\0" in decoded:
        raise HabitsimError("The file is not text. Save it as UTF-8 CSV, .xlsx or .parquet.")
    text = io.StringIO(decoded.replace("\ufeff", ""), newline="")  # files joined end to end keep their marks
    lines = text.readlines(200_000)[:TITLE_ROWS]
    guesses = [(mark, number) for mark in SEPARATORS for number in range(len(lines))]
    guess, places = columns.find(next(_split(lines[number : number + 1], mark)) for mark, number in guesses)
    separator, above = guesses[guess]
    text.seek(0)
    rows = _split(itertools.islice(text, above, None), separator)
    header, records = next(rows), {}
    width, row = len(header), above + rows.line_num
    for cells in rows:
        first, row = row + 1, above + rows.line_num
        if row > first and "".join(cells).count(separator) >= width - 1:
            raise HabitsimError(f"Row {first} opens a quotation mark that swallows the rows after it.")
        if len(cells) != width:
            if "".join(cells[width:]).strip():
                raise HabitsimError(f"Row {first} has {len(cells)} cells, but the header has {width}.")
            cells = (cells + [""] * width)[:width]
        records[first] = cells
    return _under_header(pd.DataFrame(list(records.values()), list(records), range(width), object), header, places)


def _split(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _under_header(frame: pd.DataFrame, header: list[Any], places: dict[str, int]) -> Sheet:
    """Our columns as text, less blank rows and the headers of files that were joined to the first."""
    table = pd.DataFrame({name: as_text(frame.iloc[:, place]) for name, place in places.items()})
    blank = (table == "").all(axis=1).to_numpy(copy=True)
    if blank.any():
        blank[blank] = frame[blank].apply(as_text).eq("").all(axis=1)  # a row with any cell filled is not blank
    header_keys = np.array([header_key(header[index]) for index in places.values()], object)
    # One pass over all cells: DataFrame.isin would convert the keys once for each column.
    cell_codes, distinct_cells = pd.factorize(table.to_numpy(object).ravel())
    cell_codes = cell_codes.reshape(table.shape)
    distinct_keys = np.array([header_key(cell) for cell in distinct_cells], object)
    repeated = (distinct_keys[cell_codes] == header_keys).all(axis=1)
    is_header_key = pd.Index(distinct_keys, dtype=object).isin(header_keys)[cell_codes]
    if (is_other_header := (is_header_key.mean(axis=1) > 0.5) & ~repeated).any():
        row_number = table.index[is_other_header.argmax()]
        raise HabitsimError(f"Row {row_number} is a second header, with other columns. Give the files separately.")
    if (blank | repeated).all():
        raise HabitsimError("The data has a header but no rows.")
    return Sheet(table[~(blank | repeated)], header, [*places.values()])
