"""A hierarchical fit of Kool, Cushman and Gershman's (2016) two-step data: python batch/two_step_people.py [FOLDER]

The folder holds groupdata.mat and subinfo.mat, from "data/daw paradigm" in github.com/wkool/tradeoffs.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from publishing import publish_figure, publish_table
from scipy.io import loadmat
from timing import fetched

import habitsim as hs

PAGE = "case-studies.md"
COMPARED = [
    "model",
    "held_out_log_likelihood",
    "held_out_below_best",
    "below_best_se",
    "best_for",
    "protected_exceedance",
]


def people(folder: Path) -> pd.DataFrame:
    """The 197 people whom the authors kept, from groupdata.mat and subinfo.mat, with a row for each decision."""
    group = loadmat(folder / "groupdata.mat", simplify_cells=True)["groupdata"]
    about, rows = loadmat(folder / "subinfo.mat", simplify_cells=True)["subinfo"], []
    for number in group["i"]:
        own, (name, age, sex) = group["subdata"][number - 1], about[number - 1][:3]
        trials = np.column_stack([own["choice1"], own["state2"], own["choice2"], own["win"]]).astype(int).tolist()
        for trial, (door, room, option, won) in enumerate(trials, start=1):
            place = "ab"[room - 1] if room > 0 else ""
            steps = [
                ("start", ("left", "right")[door - 1], place and f"room_{place}") if door > 0 else ("start", "", "")
            ]
            if door > 0 and place:
                second = (f"{place}{option}", "rewarded" if won == 1 else "unrewarded") if option > 0 else ("", "")
                steps.append((f"room_{place}", *second))
            rows += [(name, age, sex, trial, *step) for step in steps]
    return pd.DataFrame(rows, columns=["rat", "age", "sex", "trial", "state", "action", "next_state"])


def main() -> None:
    data, began = (
        people(Path(sys.argv[1]) if len(sys.argv) > 1 else fetched("two-step-ages")[0].parent),
        time.perf_counter(),
    )
    result = hs.fit(
        "two-step", data, ["hybrid", "hybrid(weight=0)", "model-free"], hierarchical=True, by="age", out=True
    )
    print(
        f"{time.perf_counter() - began:.0f} s, in {result.folder}",
        result.info["answer"],
        *result.info["remarks"],
        sep="\n",
    )
    own = result.population.query("model == 'hybrid'")
    cells = own.apply(lambda row: "{estimate:.3g} ({ci_low:.3g} to {ci_high:.3g})".format_map(row), axis=1)
    table = own.assign(cell=cells).pivot_table("cell", "parameter", "term", "first", sort=False)
    publish_table(table.rename(columns={"age": "change for each year of age"}).reset_index(), PAGE, "people")
    print(result.comparison[COMPARED].round(2).to_string(index=False))
    publish_figure(result.figures["behaviour"], "two-step-people")


if __name__ == "__main__":
    main()
