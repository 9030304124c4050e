"""The disk cache of machine code: keyed by what the code does, bounded in size, and tolerant of damage."""

import ast
import functools
import os
import pickle
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core import config
from numba.core.caching import FunctionCache, IndexDataCacheFile

from habitsim.fingerprint import digest, list_package_sources

MAX_CACHE_BYTES = 64 * 2**20
UNCOMPILED_PACKAGES = ("cli", "commands", "viewer", "judging", "display", "analysis", "runs")


def compile_cached(function: Any, namespace: dict[str, Any], key: str, **options: Any) -> Any:
    """A dispatcher that compiles on first use. `key` stands for all the users' code that `function` reaches."""
    key = digest(f"{function.__module__} {key} {compute_source_digest()} {config.BOUNDSCHECK} {sys.version}".encode())
    copy = FunctionType(function.__code__, namespace, argdefs=function.__defaults__)
    copy.__qualname__ = f"{function.__name__}_{key[:16]}"
    dispatcher = numba.njit(copy, **options)
    if directory := _find_cache_directory():
        with suppress(RuntimeError):  # Numba finds no writable directory for this function's own file
            dispatcher._cache = _BoundedCache(copy, directory)
    return dispatcher


@functools.cache
def compute_source_digest() -> str:
    """A digest of the package's compilable source, less its comments, docstrings and formatting.

    Parsing takes a quarter of a second, so the result is cached under a digest of the text.
    """
    sources = list_package_sources(excluded_packages=UNCOMPILED_PACKAGES)
    if not (directory := _find_cache_directory()):
        return digest("".join(sources).encode())
    memo = directory / f"{digest(''.join(sources).encode())}.digest"
    with suppress(OSError, UnicodeError):
        if len(saved_digest := memo.read_text("ascii")) == len(memo.stem):  # shorter while another process writes it
            os.utime(memo)
            return saved_digest
    code_digest = digest("".join(map(strip_documentation, sources)).encode())
    with suppress(OSError):
        memo.write_text(code_digest, "ascii")
    return code_digest


def strip_documentation(source: str) -> str:
    """The syntax tree of `source` as text, without docstrings."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node, False) is not None:
            del node.body[0]
    return ast.dump(tree)


@functools.cache
def _find_cache_directory() -> Path | None:
    """In NUMBA_CACHE_DIR, else beside this file, else in the user's cache. None if none of those is writable."""
    try:
        directory = Path(FunctionCache(compile_cached).cache_path) / "machine-code"
        directory.mkdir(exist_ok=True)
    except RuntimeError, OSError:
        return None
    return directory


def prune_directory(directory: Path, max_bytes: int) -> None:
    """Delete the least recently used entries until the rest fit. An entry's files share the name before a dot."""
    entries: dict[str, dict[Path, os.stat_result]] = defaultdict(dict)
    for file in directory.iterdir():
        with suppress(OSError):  # another process has deleted it
            entries[file.name.partition(".")[0]][file] = file.stat()
    total_bytes = 0
    for files in sorted(entries.values(), key=_get_last_use, reverse=True):
        total_bytes += sum(status.st_size for status in files.values())
        if total_bytes > max_bytes:
            for file in files:
                file.unlink(missing_ok=True)


def _get_last_use(files: dict[Path, os.stat_result]) -> float:
    return max(status.st_mtime for status in files.values())


class _BoundedCache(FunctionCache):
    """Numba's cache, in one directory. The function's name is the whole key: its file and line do not count."""

    def __init__(self, function: FunctionType, directory: Path) -> None:
        super().__init__(function)
        self._directory = directory
        self._index_file = directory / f"{function.__qualname__}.nbi"
        self._cache_file = IndexDataCacheFile(str(directory), function.__qualname__, source_stamp=None)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return signature, codegen.magic_tuple()  # without the bytecode, which a docstring changes

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            os.utime(self._index_file)
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, result)
            prune_directory(self._directory, MAX_CACHE_BYTES)
