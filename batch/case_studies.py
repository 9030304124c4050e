"""The figures and tables of docs/case-studies.md: python batch/case_studies.py [STUDY]... [--singly]

A study is a comparison and a hierarchical fit. With --singly, each subject is fitted alone instead.
"""

import sys
import time

import pandas as pd
from publishing import publish_figure, publish_table
from timing import fetched

import habitsim as hs
from habitsim.display.text import readable

PAGE = "case-studies.md"
PAPERS = ["context(alpha=1e-7)", "network"]
RIVALS = {
    "gradual-extinction": ["timed-causes(alpha=0.2,fading=0.1,forgetting=0.2)", "model-free"],
    "human-habit": ["model-free(learning_rate=0.01)", "model-based"],
    "human-pit": ["model-free", "model-based"],
}
COMPARED = ["model", "free_parameters", "held_out_below_best", "below_best_se", "best_for"]


def study(name: str) -> None:
    data, began = fetched(name), time.perf_counter()
    beside = hs.compare(name, data, [each.partition("(")[0] for each in PAPERS + RIVALS[name]])
    print(beside.beside.round(3).to_string(), f"compare took {time.perf_counter() - began:.0f} s", sep="\n", flush=True)
    fitted = hs.fit(name, data, PAPERS + RIVALS[name], hierarchical=True, out=True)
    print(
        f"{name} took {time.perf_counter() - began:.0f} s, in {fitted.folder}",
        fitted.info["answer"],
        *fitted.info["remarks"],
        sep="\n",
    )
    print(fitted.population.round(3).to_string(), fitted.behaviour.round(3).to_string(), sep="\n")
    table = fitted.comparison.sort_values("held_out_below_best")[COMPARED].round(0)
    publish_table(readable(table.assign(model="`" + table["model"] + "`")), PAGE, name.replace("-", "_"))
    if name == "gradual-extinction":
        publish_figure(beside.figures["compare"], f"{name}-compare")
    else:
        publish_figure(fitted.figures["behaviour"], f"{name}-fit")


def singly() -> None:
    rows = []
    for name, rivals in RIVALS.items():
        context = PAPERS[0] if name == "human-habit" else "context"
        for model in (context, "network", *(each.partition("(")[0] for each in rivals)):
            began, result = time.perf_counter(), hs.fit(name, fetched(name), model)
            own, chance = (rows.set_index("rat") for _, rows in result.fits.groupby("model", sort=False))
            lead = (chance["bic"] - own["bic"]).dropna()
            cells = f"{lead.sum():+,.0f}", f"{(lead > 0).sum()} of {len(lead)}", f"{time.perf_counter() - began:.0f}"
            rows.append((name, model, *cells))
            print(rows[-1], len(own), flush=True)
    columns = ["data", "model", "lead over chance in BIC", "subjects for whom it leads", "seconds"]
    print(pd.DataFrame(rows, columns=columns).to_string(index=False))


if __name__ == "__main__":
    for each in sys.argv[1:] or RIVALS:
        singly() if each == "--singly" else study(each)
