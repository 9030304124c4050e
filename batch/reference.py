"""Write docs/reference.md from the public names' signatures and docstrings: python batch/reference.py"""

import inspect
import re
from typing import Any

from publishing import DOCS

import habitsim as hs
from habitsim.minds import MODELS

PAGE = DOCS / "reference.md"
OPENING = """# Reference

Every public name, as in `hs.run` after `import habitsim as hs`. The [glossary](glossary.md) defines the terms.
`python batch/reference.py` writes this page from the docstrings, so edit those.
A theory's table leaves out the parameters that it inherits unchanged.
"""
SECTIONS = {  # each takes the modules that start so, unless an earlier one has
    "Commands and results": ("commands", "errors"),
    "Experiments": ("design", "library"),
    "Built-in theories": ("minds.context.model", "minds.network.model", "minds.rivals"),
    "Writing a theory": ("minds", "compiling"),
    "Mesa and the live page": ("lab", "viewer"),
}
WITH_METHODS = {"Associative", "Model", "ResponseRule", "Scenario"}


def public_names() -> dict[str, Any]:
    """In the order of ``__init__.pyi``, which keeps a module's names together."""
    stub = (DOCS.parent / "habitsim" / "__init__.pyi").read_text("utf-8")
    return {name: getattr(hs, name) for name in re.findall(r" as (\w+)$", stub, re.MULTILINE)}


def docstring(thing: Any) -> str:
    """Its own. One that is inherited, or that Python made up for a dataclass or a named tuple, does not count."""
    text = inspect.cleandoc(thing.__doc__ or "")
    return "" if text.startswith(f"{thing.__name__}(") else text


def call(name: str, thing: Any) -> str:
    """How to call it, without annotations."""
    signature = inspect.signature(thing)
    given = [each for each in signature.parameters.values() if each.name not in ("self", "cls")]
    kept = [each.replace(annotation=each.empty) for each in given]
    text = str(signature.replace(parameters=kept, return_annotation=signature.empty))
    return name + re.sub(r"array\(.*?dtype=\w+\)|<factory>", "...", text)


def markdown(text: str) -> str:
    """Make a list of an ``Args:`` block, and keep the asterisks of products from becoming emphasis."""
    lines, in_arguments = [], False
    for line in text.replace("``", "`").splitlines():
        in_arguments = line == "Args:" or (in_arguments and line.startswith(" "))
        if line != "Args:":
            lines.append(re.sub(r"^    (\w+):", r"- `\1`:", line) if in_arguments else line)
    pieces = re.split(r"(`[^`]*`)", "\n".join(lines))
    return "".join(piece if piece[:1] == "`" else piece.replace(" * ", " × ").replace("<", "&lt;") for piece in pieces)


def methods(owner: type) -> list[str]:
    found = {name: inspect.unwrap(each) for name, each in vars(owner).items() if name[0] != "_"}
    return [
        f"- `{call(name, each)}`: {markdown(docstring(each).splitlines()[0])}"
        for name, each in found.items()
        if inspect.isfunction(each) and each.__doc__
    ]


def parameters(model: Any) -> list[str]:
    """A table of those that are not the same in its base class."""

    def rows(owner: Any) -> list[str]:
        return [f"| `{name}` | {each.default} | {each.help} |" for name, each in owner.parameters().items()]

    base = model.__base__
    own = [row for row in rows(model) if row not in rows(base)]
    return ["| parameter | default | meaning |", "|---|---|---|", *own] if own else []


def entry(name: str, thing: Any) -> str:
    is_class = inspect.isclass(thing)
    is_model = is_class and issubclass(thing, hs.Model)
    paragraphs = [f"### {name}"]
    if not (is_class and issubclass(thing, hs.Part | hs.Scenario | Exception)):  # those are subclassed, not called
        paragraphs.append(f"`{call(name, thing)}`")
    elif base := next((each.__name__ for each in thing.__mro__[1:] if hasattr(hs, each.__name__)), None):
        option = "".join(f"`--model {key}`. " for key, place in MODELS.items() if place.endswith(f":{name}"))
        paragraphs.append(f"{option}Subclass of `{base}`.")
    paragraphs.append(markdown(docstring(thing)))
    paragraphs.append("\n".join(methods(thing)) if name in WITH_METHODS else "")
    if is_model:
        free = [f"`{key}`" for key, each in thing.parameters().items() if each.fit and each.is_usual]
        paragraphs += ["\n".join(parameters(thing)), f"Free in a fit: {', '.join(free)}." if free else ""]
    return "\n\n".join(filter(None, paragraphs))


def page() -> str:
    left, texts = public_names(), [OPENING.strip()]
    for title, modules in SECTIONS.items():
        names = [name for name, thing in left.items() if thing.__module__.removeprefix("habitsim.").startswith(modules)]
        texts += [f"## {title}", *(entry(name, left.pop(name)) for name in names)]
    if left:
        raise SystemExit(f"No section of the reference takes {', '.join(left)}.")
    return "\n\n".join(texts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
