"""What forgetting does for the context rat: python batch/forgetting.py [ts_exampleData.txt]"""

import sys

import pandas as pd
from publishing import GALLERY
from timing import fetched

import habitsim as hs

MODELS = ["model-based", "model-based(forgetting=free)", "model-free", "hybrid"]  # the first is the rat with one cause


def main() -> None:
    rows = []
    for alpha, rate in ((alpha, rate) for alpha in (1e-7, 1) for rate in (0, 0.05, 0.2, 0.5)):
        result = hs.run(GALLERY / "serial_reversal.py", "context", rats=400, alpha=alpha, forgetting=rate)
        change = "{estimate:+.1f} ({ci_low:.1f} to {ci_high:.1f})".format_map(result.stats.iloc[0])
        rows.append((f"{alpha:g}", rate, *result.rats[["first", "last"]].mean().round(1), change))
    columns = ["alpha", "forgetting", "first reversal", "eighth", "change (95% interval)"]
    print(pd.DataFrame(rows, columns=columns).to_string(index=False))

    data = sys.argv[1] if len(sys.argv) > 1 else fetched("two-step")[0]
    fitted = hs.fit("two-step", data, MODELS)
    shown = ["model", "log_likelihood", "bic", "held_out_log_likelihood", "held_out_below_best", "below_best_se"]
    print(fitted.comparison[shown].round(1).to_string(index=False))
    print(fitted.fits["forgetting"].describe())


if __name__ == "__main__":
    main()
