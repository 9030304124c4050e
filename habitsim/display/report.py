"""The figures and the one-page report of a result."""

import base64
import pkgutil
from pathlib import Path
from typing import Any

import jinja2
import matplotlib as mpl

from habitsim.display.charts import STYLE, Chart
from habitsim.display.text import readable, shown_tables
from habitsim.runs.disk import write_atomically
from habitsim.runs.saved import Saved

DRAWERS = {  # for each kind of result, the module with its `draw`, and any `page` of its own
    "run": "cohort_figures",
    "check": "design_figures",
    "sweep": "sweep_figures",
    "power": "power_figures",
    "replay": "replay_figures",
    "scoreboard": "scoreboard_figures",
    "compare": "compare_figures",
    "fit": "fit_figures",
    "recover": "recovery_figures",
    "reproduce devaluation": "devaluation_figures",
    "reproduce pit": "pit_figures",
}
MOST_ROWS, LONG = 200, 50  # a long table starts folded
LEADING = ("verdicts", "claims", "sizes", "recovery")  # short tables that come before the figures


def _drawer(result: Saved) -> Any:
    name = DRAWERS.get(result.info["kind"])
    return name and pkgutil.resolve_name(f"habitsim.display.{name}")


def draw_charts(result: Saved) -> list[Chart]:
    with mpl.rc_context(STYLE):
        return drawer.draw(result) if (drawer := _drawer(result)) else []


def write_report(result: Saved, folder: Path) -> list[str]:
    """Write ``report.html``, and each figure as PNG and SVG. Return the figures' file names."""
    figures, files = [], []
    for chart in draw_charts(result):
        png = chart.render("png")
        for name, content in ((f"figures/{chart.name}.png", png), (f"figures/{chart.name}.svg", chart.render("svg"))):
            write_atomically(folder / name, content)
            files.append(name)
        width = round(100 * chart.figure.get_figwidth())
        figures.append({"caption": chart.caption, "png": base64.b64encode(png).decode(), "width": width})
    own = getattr(_drawer(result), "page", None)
    template, more = own(result) if own else ("report.html.jinja", {})
    write_atomically(folder / "report.html", render(template, result, figures=figures, **more).encode())
    return files


def render(template: str, result: Saved, **more: Any) -> str:
    environment = jinja2.Environment(loader=jinja2.PackageLoader("habitsim.display"), autoescape=True, trim_blocks=True)
    tables = [
        {"name": name, "title": title, "rows": len(table), "text": readable(table.head(MOST_ROWS))}
        | {"leads": name in LEADING and len(table) <= LONG, "folded": len(table) > LONG}
        for name, title, table in shown_tables(result)
    ]
    return environment.get_template(template).render(info=result.info, tables=tables, **more)
