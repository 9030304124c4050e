"""The figure and table of docs/scoreboard.md: python batch/scoreboard.py"""

import time

from publishing import publish_figure, publish_table

import habitsim as hs
from habitsim.display.text import readable

if __name__ == "__main__":
    began, result = time.perf_counter(), hs.scoreboard(out=True)
    print(
        f"{time.perf_counter() - began:.0f} s, in {result.folder}",
        result.info["answer"],
        *result.info["remarks"],
        sep="\n",
    )
    publish_figure(result.figures["scoreboard"], "scoreboard")
    table = result.standings
    table = table.assign(model="`" + table["model"] + "`", total_share=table["total_share"].map("{:.1f}".format))
    publish_table(readable(table), "scoreboard.md", "standings")
