"""A posterior's draws on disk: NetCDF files in the form that ArviZ opens, one for each model."""

import importlib.util
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from habitsim.errors import HabitsimError
from habitsim.runs.disk import write_atomically

Draws = Mapping[str, dict[str, np.ndarray]]  # by model and variable: chain x draw, or chain x draw x rat
AXES = ("chain", "draw", "rat")


def can_store_draws() -> bool:
    """Whether the HDF5 libraries are installed, which they are by default on Python 3.14 alone."""
    return all(map(importlib.util.find_spec, ("h5py", "h5netcdf")))


def require_draw_storage() -> None:
    if not can_store_draws():
        raise HabitsimError(
            "Saving or loading a hierarchical fit's draws needs h5py, which habitsim installs only on Python 3.14. "
            "Install habitsim on Python 3.14."
        )


def draw_files(models: Sequence[str]) -> dict[str, str]:
    """Names that are distinct and allowed on every system."""
    files: dict[str, str] = {}
    for number, model in enumerate(models, start=1):
        stem = re.sub(r"[^\w.=-]+", "-", model, flags=re.ASCII).strip("-.")[:80]
        taken = f"draws/{stem}.nc".lower() in map(str.lower, files.values())
        files[model] = f"draws/{stem}-{number}.nc" if taken or not stem else f"draws/{stem}.nc"
    return files


def write_draws(folder: Path, draws: Draws, rats: Sequence[str]) -> None:
    import h5netcdf
    import h5py

    for model, name in draw_files(list(draws)).items():
        with h5netcdf.File(content := io.BytesIO(), "w") as file:
            posterior, shape = (
                file.create_group("posterior"),
                max((each.shape for each in draws[model].values()), key=len),
            )
            posterior.dimensions = dict(zip(AXES, shape, strict=True))
            posterior.attrs.update(inference_library="habitsim", model=model)
            for axis, size in zip(AXES[:2], shape, strict=False):
                posterior.create_variable(axis, (axis,), data=np.arange(size))
            posterior.create_variable("rat", ("rat",), h5py.string_dtype())[:] = np.array(rats, object)
            for variable, array in draws[model].items():
                posterior.create_variable(variable, AXES[: array.ndim], data=array)
        write_atomically(folder / name, content.getvalue())


def read_draws(folder: Path, models: Sequence[str]) -> Draws:
    import h5netcdf

    found = {}
    for model, name in draw_files(models).items():
        try:
            with (folder / name).open("rb") as content, h5netcdf.File(content, "r") as file:
                found[model] = {key: each[...] for key, each in file["posterior"].variables.items() if key not in AXES}
        except (OSError, KeyError) as error:
            raise HabitsimError(f"{folder / name} is missing or damaged.") from error
    return found
