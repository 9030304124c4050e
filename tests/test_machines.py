"""Other people's machines: their shells, encodings, caches and Pythons."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from helpers import ROOT, process

from habitsim import shell
from habitsim.errors import is_users_file

WORDS = [
    "--set",
    "beta=normal(4.0,2.0)",
    "alpha=1e-07,0.5",
    "C:\\My data\\a&b.csv",
    "it's",
    "a;b|c",
    "@x",
    "-1.5",
    "#1",
]
SHELLS = {"sh": ["-c"], "pwsh": ["-NoProfile", "-Command"], "cmd": ["/c"]}


@pytest.mark.parametrize("name", SHELLS)
def test_a_printed_command_reaches_the_program_unchanged(name, tmp_path):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    own = name != "cmd" and (name == "pwsh") == (os.name == "nt")
    words = WORDS + ["$HOME `id` 100%", "don't $stop"] * own
    (tmp_path / "show.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    line = "& " * (name == "pwsh") + shell.join([sys.executable, "show.py", *words])
    call = f'cmd /c "{line}"' if name == "cmd" else [name, *SHELLS[name], line]
    shown = subprocess.run(call, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout
    assert json.loads(shown) == words


@pytest.mark.slow
def test_output_in_a_narrow_encoding(tmp_path):
    done = process("run", "two-step", "--rats", 3, "--out", tmp_path / "ラット", PYTHONIOENCODING="cp1252")
    assert done.returncode == 0 and "eta_p² = " in done.stdout.decode("cp1252")


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_a_standard_library_behind_a_link_is_not_the_users(tmp_path, monkeypatch):
    (tmp_path / "opt").symlink_to(Path(os.__file__).parent)
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path / "opt"))
    is_users_file.cache_clear()
    assert not is_users_file(json.__file__) and not is_users_file(str(tmp_path / "opt/json/__init__.py"))
    assert is_users_file(str(tmp_path / "mine.py"))


def test_a_clone_finds_its_gallery_without_being_installed():
    code = "import habitsim.library as library; print(library.gallery()['blocking'])"
    printed = subprocess.run(
        [sys.executable, "-S", "-c", f"import sys; sys.path += {sys.path!r}; {code}"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert printed.stdout.strip() == "habitsim.gallery.blocking:Blocking"
