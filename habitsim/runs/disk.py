"""Small file operations that have to behave alike on every system and drive."""

import errno
import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, SoftFileLock, Timeout

from habitsim.errors import HabitsimError

Stamp = tuple[int, int] | None

LOCK, SOFT_LOCK = ".habitsim.lock", ".habitsim.pid"
NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS)  # as some network drives answer


def stamp(file: Path) -> Stamp:
    """What changes when a file is saved, replaced or deleted."""
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def is_clutter(path: Path) -> bool:
    """Whether a file is one that systems and editors leave about, or one of ours that is half written."""
    name = path.name.lower()
    return name.startswith((".", "~$")) or name.endswith(".tmp") or name in ("thumbs.db", "desktop.ini")


def files_in(folder: Path) -> list[Path]:
    """The files at any depth, less clutter."""
    return sorted(path for path in folder.rglob("*") if path.is_file() and not is_clutter(path))


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make a folder and keep other runs out of it. The lock does not outlast this process."""
    with disk_errors(path), ExitStack() as stack:
        path.mkdir(parents=True, exist_ok=True)
        try:
            try:
                # filelock's own fallback reuses LOCK, and treats the file that an earlier flock left as a held lock.
                stack.enter_context(FileLock(path / LOCK, fallback_to_soft=False).acquire(timeout=0))
            except OSError as error:
                if error.errno not in NO_LOCKS:
                    raise
                stack.enter_context(SoftFileLock(path / SOFT_LOCK).acquire(timeout=0.2))  # time to clear a dead one
        except Timeout as held:
            advice = f" If none is, delete {held.lock_file}." * (Path(held.lock_file).name == SOFT_LOCK)
            raise HabitsimError(f"Another run is writing into {path}.{advice}") from None
        yield


@contextmanager
def disk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror or error
        raise HabitsimError(f"Cannot write to {path}: {str(reason).rstrip('.')}.") from error


def move(source: Path, target: Path, shown: Path) -> None:
    """Rename a file. Windows refuses while a program has it open, which a virus scanner does for a moment only."""
    target.parent.mkdir(parents=True, exist_ok=True)
    for pause in (0.05, 0.2, 0.5, 0):
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if not pause:
                raise HabitsimError(
                    f"Cannot replace {shown}. If Excel or another program has it open, close it."
                ) from error
            time.sleep(pause)


def write_atomically(path: Path, content: bytes) -> None:
    """The file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(path.name + ".tmp")
    try:
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        move(temporary, path, path)
    finally:
        temporary.unlink(missing_ok=True)


def write_json(path: Path, record: dict[str, Any]) -> None:
    write_atomically(path, json.dumps(record, indent=2).encode())


def read_json(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise HabitsimError(f"Cannot read {path}: {error}") from error
    if not isinstance(record, dict):
        raise HabitsimError(f"{path} was not written by habitsim.")
    return record
