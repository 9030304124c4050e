"""Results on the terminal."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from habitsim import Result

MOST_ROWS = 48
LEFT_TO_THE_REPORT = {
    "verdicts": ["contrast"],
    "claims": ["score"],
    "cells": ["model", "scenario", "rats", "note"],
}


def print_table(table: pd.DataFrame, title: str = "", most: int = MOST_ROWS) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from habitsim.display.text import readable

    text, console = readable(table.head(most)), Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 300
    if title:
        console.print(f"\n{title}", style="bold")
    widths = {name: max([*map(len, text[name]), *map(len, name.split())]) for name in text}

    def grid(rows: pd.DataFrame, header: bool, fixed: bool) -> Table:
        made = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), show_header=header)
        for name in rows:
            made.add_column(Text(name), overflow="fold", width=widths[name] if fixed else None)
        for row in rows.itertuples(index=False):
            made.add_row(*map(Text, row))
        return made

    labels = [name for name in ("contrast", "claim", "parameter") if name in text]
    if labels and sum(widths.values()) + 2 * len(widths) > console.width:  # give each long label a line of its own
        rest = text.drop(columns=labels[0])
        del widths[labels[0]]
        for _ in range(sum(widths.values()) + 2 * len(widths) - 1 - console.width):
            widths[max(widths, key=widths.__getitem__)] -= 1
        console.print(grid(rest[:0], header=True, fixed=True))
        for place, label in enumerate(text[labels[0]]):
            console.print(label, style="bold")
            console.print(grid(rest[place : place + 1], header=False, fixed=True))
    else:
        console.print(grid(text, header=True, fixed=False))
    if len(table) > most:
        console.print(f"... and {len(table) - most:,} more rows")


def print_result(result: Result, *names: str) -> None:
    """Print a result's tables of these names (by default, all that the report shows), and where it is saved."""
    from habitsim.display.text import shown_tables

    print(result.info["title"])
    for name, title, table in shown_tables(result):
        if name in names or not names:
            if name == "fits":  # each model has its own columns
                for model, rows in table.groupby("model", sort=False):
                    print_table(rows.drop(columns=["model", "aic"], errors="ignore"), f"{title}: {model}")
            else:
                print_table(table.drop(columns=LEFT_TO_THE_REPORT.get(name, [])), title)
    for remark in filter(None, [*result.info["remarks"], result.info.get("answer")]):  # the end is what one sees
        print(f"\n{remark}")
    if result.folder:
        print(f"\nSaved in {result.folder}. Open {result.folder / 'report.html'}\n")
