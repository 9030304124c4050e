"""Get a public data set from its authors."""

import os
import sys
import warnings
from pathlib import Path
from urllib.parse import quote

from habitsim.errors import HabitsimError, require
from habitsim.library import datasets
from habitsim.runs.disk import disk_errors, write_atomically

SOURCE = "HABITSIM_DATA"  # the environment variable that stands in for `source`
# In the authors' sheet of freezing: the groups' headings, and the first column and first trial of each four tones.
GROUPS = {"Std. Ext.": "standard", "Grad. Ext.": "gradual", "Rev. Ext.": "reverse"}
TONES = {2: 4, 7: 24, 14: 28, 22: 32}

Folder = str | os.PathLike[str]


def fetch(dataset: str, out: Folder = "data", source: Folder | None = None) -> list[Path]:
    """Download a data set into ``out/dataset``, check each file's checksum, and return the files to analyse.

    Files that are already there are not fetched again. With a `source` folder, or the variable HABITSIM_DATA, they are
    copied from it or its subfolders, and nothing is downloaded.
    """
    import pooch

    from habitsim.runs.download import download_file

    require("data set", dataset, datasets.DATASETS)
    found, folder = datasets.DATASETS[dataset], Path(out).expanduser() / dataset
    source, files = source or os.environ.get(SOURCE), []
    if source and not (source := Path(source).expanduser()).is_dir():
        raise HabitsimError(f"There is no folder {source} to copy the data from.")
    for name, checksum in found.files.items():
        address = f"{datasets.GITHUB}/{found.repository}/{found.commit}/{quote(f'{found.folder}/{name}')}"
        files.append(file := folder / name)
        if file.exists():
            if not file.is_file() or pooch.file_hash(file) != checksum:
                raise HabitsimError(f"{file} is not the authors' file. Move it away, and fetch again.")
            continue
        with disk_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
            if source:
                write_atomically(file, _find_source_file(Path(source), name, checksum).read_bytes())
            else:
                download_file(address, file, checksum)
    print(f"These data are from {found.credit}: github.com/{found.repository}.", file=sys.stderr)
    return [_long_freezing(files[0])] if dataset == "gradual-extinction" else files


def _find_source_file(source: Path, name: str, checksum: str) -> Path:
    """Return the first file under `source` with this `name` and SHA-256 `checksum`."""
    import pooch

    candidates = sorted(source.rglob(name))
    for candidate in candidates:
        if candidate.is_file() and pooch.file_hash(candidate) == checksum:
            return candidate
    raise HabitsimError(f"{candidates[0]} is not the authors' file." if candidates else f"{source} has no {name}.")


def _long_freezing(workbook: Path) -> Path:
    """The authors' sheet has a block of rats for each group, and a column for each scored tone. Write it long."""
    import pandas as pd

    with warnings.catch_warnings(action="ignore"):  # of formatting that openpyxl does not keep
        sheet = pd.read_excel(workbook, header=None)
    labels = pd.DataFrame({"rat": sheet[0], "extinction": sheet[0].map(GROUPS).ffill(), "probe": "recovery"})
    tones = (
        labels.assign(trial=trial + place, freezing=pd.to_numeric(sheet[column + place], errors="coerce"))
        for column, trial in TONES.items()
        for place in range(4)
    )
    table = pd.concat(tones).dropna().sort_index(kind="stable")
    content, file = (
        table[table["rat"].str.startswith("FE")].to_csv(index=False, lineterminator="\n").encode(),
        workbook.with_name("freezing.csv"),
    )
    if file.exists() and file.read_bytes() != content:
        raise HabitsimError(f"{file} has been changed. Move it away, and fetch again.")
    write_atomically(file, content)
    return file
