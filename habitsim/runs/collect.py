"""Run a study and gather its chunks, in memory or in a folder."""

import shutil
from contextlib import closing
from pathlib import Path

import pandas as pd
import psutil
from rich.filesize import decimal

from habitsim.errors import HabitsimError
from habitsim.runs.chunks import Chunk, joined
from habitsim.runs.disk import files_in, write_atomically
from habitsim.runs.dispatch import dispatch
from habitsim.runs.folder import Folder
from habitsim.runs.progress import progress_bar
from habitsim.runs.storage import CSV_ROWS, STEPS, read_part
from habitsim.runs.study import Study
from habitsim.runs.workers import Workers


def collect(
    study: Study, workers: Workers, folder: Folder | None = None
) -> tuple[pd.DataFrame, pd.DataFrame | list[Path] | None]:
    """The rats table and the steps: a table, their files in `folder`, or None if they are not kept."""
    rats = _saved_chunks(folder, study.keep) if folder else {}
    steps = {}
    done = sum(map(len, rats.values()))
    _check_size(study, folder, 1 - done / study.total_rats)
    with (
        progress_bar("Rats", study.total_rats, done) as advance,
        closing(dispatch(study, workers, folder is not None, list(rats))) as chunks,
    ):
        for chunk, new_rats, new_steps, _ in chunks:
            if folder is None:
                steps[chunk] = new_steps
            else:
                if isinstance(new_steps, bytes):
                    write_atomically(folder.stage / STEPS / _file_name(chunk), new_steps)
                # The rats' file comes last, and marks the chunk as done.
                write_atomically(folder.chunks / _file_name(chunk), new_rats.to_parquet(index=False))
            rats[chunk] = new_rats
            advance(len(new_rats))
    order = sorted(rats)
    table = joined([rats[chunk] for chunk in order])
    if study.keep == "rats":
        return table, None
    if folder is None:
        return table, joined([steps.pop(chunk) for chunk in order])
    return table, [folder.stage / STEPS / _file_name(chunk) for chunk in order]


def _file_name(chunk: Chunk) -> str:
    return f"{chunk.condition:05d}-{chunk.start:09d}-{chunk.stop:09d}.parquet"


def _saved_chunks(folder: Folder, keep: str) -> dict[Chunk, pd.DataFrame]:
    """The chunks that an interrupted run finished. Half of a chunk is deleted."""
    of_rats, of_steps = {*files_in(folder.chunks)}, {*files_in(folder.stage / STEPS)}
    whole = {path.name for path in of_rats}
    if keep == "steps":
        whole &= {path.name for path in of_steps}
    for path in of_rats | of_steps:
        if path.name not in whole:
            path.unlink()
    return {Chunk(*map(int, Path(name).stem.split("-"))): read_part(folder.chunks / name) for name in whole}


def _check_size(study: Study, folder: Folder | None, share_left: float) -> None:
    """Refuse a study that cannot fit. Sizes are estimates from above."""
    steps = study.total_steps * (study.keep == "steps")
    width = max(protocol.bytes_per_step for _, protocol in study.conditions)
    of_rats = study.total_rats * 16 * (4 + len(study.measures))
    advice = "Use fewer rats" + (", or keep=rats" if steps else "")
    if folder is not None:
        need = int(share_left * steps * width / 2 + min(steps, CSV_ROWS) * width * 2 + 2 * of_rats)
        if need > (free := shutil.disk_usage(folder.path).free):
            raise HabitsimError(
                f"The study needs about {decimal(need)} of disk, and {decimal(free)} is free. {advice}."
            )
    need = 3 * of_rats + (0 if folder else 2 * steps * width)
    if need > (free := psutil.virtual_memory().available):
        advice += "" if folder or not steps else ", or give an out folder"
        raise HabitsimError(f"The study needs about {decimal(need)} of memory, and {decimal(free)} is free. {advice}.")
