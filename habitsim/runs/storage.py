"""The format of saved results: Parquet files that load exactly, and CSV copies for people and other programs."""

import codecs
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from habitsim.errors import HabitsimError
from habitsim.runs.folder import RECORD, STAGE, mend, read_record
from habitsim.runs.record import Record

FORMAT_VERSION = 1
STEPS = "parquet/steps"
CSV_ROWS = 2_000_000  # more steps than this are saved as Parquet only


def write_tables(folder: Path, tables: Mapping[str, pd.DataFrame], steps: pd.DataFrame | list[Path] | None) -> None:
    """Write each table in both forms. `steps` may be files that are already in the folder."""
    folder = folder.absolute()  # Arrow would take "run-10:30/..." for an address
    (folder / "parquet").mkdir(exist_ok=True)
    for name, table in tables.items():
        arrow = pa.Table.from_pandas(table, preserve_index=False)
        pq.write_table(arrow, folder / "parquet" / f"{name}.parquet")
        _write_csv(folder / f"{name}.csv", [arrow], arrow.schema)
        if name in ("fits", "likelihoods"):
            _write_workbook(folder / f"{name}.xlsx", table)
    if isinstance(steps, pd.DataFrame):
        (folder / STEPS).mkdir(exist_ok=True)
        steps.to_parquet(file := folder / STEPS / "all.parquet", index=False)
        steps = [file]
    files = [file.absolute() for file in steps or []]
    if files and sum(pq.read_metadata(file).num_rows for file in files) <= CSV_ROWS:
        schema = pa.unify_schemas([pq.read_schema(file) for file in files], promote_options="permissive")
        _write_csv(
            folder / "steps.csv", (pq.ParquetFile(pa.py_buffer(file.read_bytes())).read() for file in files), schema
        )


def csv_bytes(table: pd.DataFrame) -> bytes:
    """A table as its saved CSV file would have it."""
    arrow, file = pa.Table.from_pandas(table, preserve_index=False), io.BytesIO()
    _write_rows(file, [arrow], arrow.schema)
    return file.getvalue()


def _write_csv(path: Path, parts: Iterable[pa.Table], schema: pa.Schema) -> None:
    with path.open("w+b") as file:
        _write_rows(file, parts, schema)


def _write_rows(file: BinaryIO, parts: Iterable[pa.Table], schema: pa.Schema) -> None:
    """Excel needs a byte-order mark to show accents. Some other programs trip on one, so plain ASCII gets none."""
    names, marked = _as_text(pa.chunked_array([schema.names], pa.string())).to_pylist(), False
    for number, part in enumerate(parts):
        columns = [_as_text(part[name]) if name in part.schema.names else pa.nulls(len(part)) for name in schema.names]
        rows = io.BytesIO()
        pyarrow.csv.write_csv(pa.table(columns, names), rows, pyarrow.csv.WriteOptions(include_header=number == 0))
        if not (marked or rows.getvalue().isascii()):
            file.seek(0)
            earlier, marked = file.read(), True
            file.seek(0)
            file.writelines([codecs.BOM_UTF8, earlier])
        file.write(rows.getbuffer())


def _write_workbook(path: Path, table: pd.DataFrame) -> None:
    """A spreadsheet would turn the subject 007 in a CSV file into 7. In a workbook, text stays text."""
    with pd.ExcelWriter(path, engine="openpyxl") as workbook:
        table.replace(r"[\x00-\x1f]", " ", regex=True).to_excel(workbook, sheet_name=path.stem, index=False)
        for cell in (cell for row in workbook.sheets[path.stem].rows for cell in row if isinstance(cell.value, str)):
            cell.data_type = "s"


def _as_text(column: pa.ChunkedArray) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if pa.types.is_dictionary(column.type):
        parts = [pa.DictionaryArray.from_arrays(part.indices, _as_text(part.dictionary)) for part in column.chunks]
        return pa.chunked_array(parts, column.type)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return pc.replace_substring_regex(column, r"^('*[=+\-@\t\r])", r"'\1")
    return column


def read_folder(folder: Path) -> tuple[Record, dict[str, pd.DataFrame], list[Path]]:
    """A finished run's record, its tables, and the files of its steps."""
    mend(folder)
    if not (folder / RECORD).is_file():
        if (folder / STAGE).is_dir():
            raise HabitsimError(f"The run in {folder} did not finish. Repeat its command with --resume.")
        inside = ", ".join(str(path.parent) for path in sorted(folder.glob(f"*/{RECORD}"))[:5])
        raise HabitsimError(f"{folder} holds no results: it has no {RECORD}." + (f" Try {inside}." if inside else ""))
    record = read_record(folder)
    version = record.get("format_version")
    if not isinstance(version, int) or "files" not in record:
        raise HabitsimError(f"{folder / RECORD} was not written by habitsim.")
    if version > FORMAT_VERSION:
        raise HabitsimError(f"{folder} has format {version}, from a newer habitsim. This one reads {FORMAT_VERSION}.")
    files = [folder / name for name in record["files"] if name.startswith("parquet/")]
    if missing := [path for path in files if not path.is_file()]:
        raise HabitsimError(f"The results in {folder} are incomplete: {missing[0]} is missing.")
    steps = [path for path in files if path.parent == folder / STEPS]
    others = [path for path in files if path.parent != folder / STEPS]
    return record, {path.stem: read_part(path) for path in others}, steps


def read_part(path: Path) -> pd.DataFrame:
    try:
        with path.open("rb") as file:
            return pd.read_parquet(file)
    except (OSError, pa.ArrowException) as error:
        raise HabitsimError(f"{path} is damaged or cannot be read.") from error
