"""docs/reference.md has every public name, as it now is."""

from dataclasses import dataclass

import reference

import habitsim as hs


def test_the_page_is_up_to_date():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "Run python batch/reference.py"


def test_every_public_name_has_a_docstring_of_its_own():
    names = reference.public_names()
    assert set(names) == {*hs.__all__, "list"}
    assert [name for name, thing in names.items() if not reference.docstring(thing)] == []


def test_an_inherited_or_made_up_docstring_does_not_count():
    @dataclass
    class Record:
        field: int

    class Child(hs.Model):
        pass

    assert reference.docstring(Record) == reference.docstring(Child) == ""
