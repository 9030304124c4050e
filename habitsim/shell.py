"""Command lines for people to paste."""

import os
import re
import shlex
from collections.abc import Iterable


def quote(word: object) -> str:
    """One word, as sh, PowerShell and cmd all read it. One that they cannot share is quoted for this system's shell."""
    text = str(word)
    if re.fullmatch(r"--[\w-]+|[\w./][\w./:=+-]*", text):
        return text
    if not re.search(r"""[$`"%!\u201c-\u201e\x00-\x1f]|\\\\|\\$""", text):
        return f'"{text}"'
    return "'" + re.sub(r"['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'" if os.name == "nt" else shlex.quote(text)


def join(words: Iterable[object]) -> str:
    return " ".join(map(quote, words))
