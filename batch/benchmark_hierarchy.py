"""Time a hierarchical fit against Stan's, on one core: python batch/benchmark_hierarchy.py [ts_exampleData.txt]

It needs CmdStan, whose folder is in the environment variable CMDSTAN. Neither side's compilation is counted.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from hbayesdm_model import NAMES, PRIORS, STAN, SevenParameters
from scipy.special import ndtr
from timing import fetched, use_one_core

import habitsim as hs
from habitsim.fitting.hierarchy.sampling import diagnose

SETTINGS = "num_warmup=1000 num_samples=3000 adapt delta=0.95"  # hBayesDM's


def stan(data: Path, folder: Path) -> tuple[float, np.ndarray]:
    """Seconds, and the group parameters as (centres, then spreads) x chain x draw."""
    table = pd.read_csv(data, sep="\t")
    counts = table.groupby("subjID", sort=False).size()
    inputs = {"subjects": len(counts), "trials": len(table), "first": [1, *(1 + counts.cumsum()).tolist()]}
    columns = {"door": "level1_choice", "option": "level2_choice", "reward": "reward"}
    (folder / "data.json").write_text(
        json.dumps(inputs | {name: table[each].tolist() for name, each in columns.items()})
    )
    shutil.copy(Path(__file__).with_name("baseline_hierarchy.stan"), folder / "model.stan")
    subprocess.run(["make", "-C", os.environ["CMDSTAN"], folder / "model"], check=True, capture_output=True)
    began = time.perf_counter()
    for chain in range(1, 5):
        words = f"sample {SETTINGS} id={chain} random seed=1 data file=data.json output file={chain}.csv".split()
        subprocess.run([folder / "model", *words], cwd=folder, check=True, capture_output=True)
    seconds = time.perf_counter() - began
    chains = [
        pd.read_csv(folder / f"{chain}.csv", comment="#").filter(regex="^(centre|spread)") for chain in range(1, 5)
    ]
    return seconds, np.array(chains).transpose(2, 0, 1)


def summary(draws: np.ndarray) -> str:
    return "{:.3f} ({:.2f} to {:.2f})".format(draws.mean(), *np.quantile(draws, [0.025, 0.975]))


def main() -> None:
    use_one_core()
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else fetched("two-step")[0]
    with tempfile.TemporaryDirectory() as folder:
        seconds, theirs = stan(data, Path(folder))
    size = diagnose(theirs)[1].min()
    print(f"Stan: {seconds:.0f} s, least ESS {size:.0f}, {size / seconds:.1f} a second")
    for seed, ess in enumerate([400, 400, 400, 400, *[round(size)] * 3]):
        began = time.perf_counter()
        result = hs.fit("two-step", data, SevenParameters, seed, priors=PRIORS, hierarchical=True, ess=ess, jobs=1)
        took, ours = time.perf_counter() - began, result.population["ess"].min()
        if seed:  # the first may have compiled
            print(f"habitsim, ess={ess}: {took:.1f} s, least ESS {ours}, {ours / took / (size / seconds):.1f} x Stan")
    rows = [
        {
            "parameter": name.rstrip("_"),
            "hBayesDM": "{:.3f} ({:.2f} to {:.2f})".format(*STAN[name]),
            "our Stan model": summary(np.exp(centre) if "beta" in name else ndtr(centre) * (5 if name == "pi" else 1)),
            "habitsim": summary(result.draws["SevenParameters"][f"{name}_median"]),
        }
        for name, centre in zip(NAMES, theirs, strict=False)
    ]
    print(pd.DataFrame(rows).to_string(index=False))


if __name__ == "__main__":
    main()
