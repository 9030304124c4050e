"""Every example in the docs runs, and every link leads somewhere.

A page's blocks run in order, in one folder: ``python`` blocks in one namespace, and ``sh`` blocks' habitsim commands.
A block that starts with ``# name.py`` or ``# name.csv`` is saved under that name.
Other fences, such as ``console``, are not run.
"""

import json
import re
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, command, public

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTEBOOKS = sorted((ROOT / "docs").glob("*.ipynb"))


def blocks(page):
    return re.findall(r"^```(python|sh|csv)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "scenarios", "scenarios", copy_function=shutil.copy)
    namespace = {"__name__": "__main__"}
    for language, code in blocks(page):
        if language == "sh":
            for line in re.findall(r"^habitsim ([^#\n]*)", code, re.MULTILINE):
                if fetched := re.match(r"fetch (\S+)", line):
                    monkeypatch.setenv("HABITSIM_DATA", str(public(fetched[1])[0].parent))
                assert command(line) == 0, line
        elif file := re.match(r"# (\w+\.(py|csv))\n", code):
            Path(file[1]).write_text(code if file[2] == "py" else code[file.end() :], "utf-8")
        else:
            exec(compile(code, page.name, "exec"), namespace)


def prose(page):
    """A page's text, or a notebook's, without its fenced blocks."""
    text = page.read_text("utf-8")
    if page.suffix == ".ipynb":
        text = "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] != "code")
    return re.sub(r"^```.*?^```", "", text, flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """The names that GitHub gives to its headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    targets = [(page.parent / file if file else page, anchor) for file, anchor in links]
    return [
        f"{target.name}#{anchor}"
        for target, anchor in targets
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


@pytest.mark.parametrize("page", [*PAGES, *NOTEBOOKS], ids=lambda page: page.name)
def test_links_and_scripts_exist_and_tables_are_filled(page):
    text = page.read_text("utf-8")
    assert broken_links(page) == []
    assert [script for script in re.findall(r"batch/\w+\.py", text) if not (ROOT / script).exists()] == []
    assert not re.search(r"<!-- \w+ -->\n<!-- end -->", text)


def test_a_missing_page_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b`, c\n```sh\n# d\n```\n[](#a-b-c) [](page.md#a-b-c) [](#d) [](gone.md)\n", "utf-8")
    assert broken_links(page) == ["page.md#d", "gone.md#"]


def test_the_readme_links_to_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in [*PAGES[1:], *NOTEBOOKS] if f"(docs/{page.name})" not in readme] == []
