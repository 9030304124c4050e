"""The devaluation paper's claims, each with a verdict that does not hang on one draw of its design."""

from typing import NamedTuple

import pandas as pd

from habitsim.analysis.answers import named

SMALLEST = 0.05  # our choice: a difference in proportions under this counts as none
REPLICATES, FAILS, UNDECIDED = "replicates", "does not replicate", "undecided"


class Claim(NamedTuple):
    """In our words, with the statistics of the paper's Results. It gives p only where that is above 0.001."""

    text: str
    sign: int  # of the contrast, or 0 where the paper found no effect
    statistic: float
    df: float
    p: float | None = None


PUBLISHED = {
    "lever_test: pairing x context (moderate)": Claim(
        "The effect on pressing depends on the aversion's context", -1, 19.81, 76
    ),
    "lever_test: paired - unpaired (same, moderate)": Claim(
        "An aversion in the same context lowers pressing", -1, -6.16, 26.71
    ),
    "lever_test: paired - unpaired (different, moderate)": Claim(
        "An aversion elsewhere leaves pressing alone", 0, -0.17, 37.68, 0.87
    ),
    "consumption_test: pairing x context (moderate)": Claim(
        "The effect on eating does not depend on context", 0, 1.36, 76, 0.24
    ),
    "consumption_test: paired - unpaired (same, moderate)": Claim(
        "An aversion in the same context lowers eating", -1, -22.08, 28.22
    ),
    "consumption_test: paired - unpaired (different, moderate)": Claim(
        "An aversion elsewhere lowers eating", -1, -24.36, 33.08
    ),
    "lever_test: pairing x training (same)": Claim("Overtraining weakens the effect on pressing", -1, 16.65, 76),
    "lever_test: paired - unpaired (same, extensive)": Claim(
        "Overtraining abolishes the effect on pressing", 0, -1.45, 33.37, 0.16
    ),
    "lever_test: extensive - moderate (paired, same)": Claim(
        "Overtraining makes paired rats press more", 1, 4.77, 33.44
    ),
    "lever_test: moderate - extensive (unpaired, same)": Claim(
        "Overtraining leaves unpaired rats' pressing alone", 0, -0.26, 38, 0.80
    ),
    "consumption_test: pairing x training (same)": Claim(
        "The effect on eating does not depend on training", 0, 3.46, 76, 0.07
    ),
    "consumption_test: paired - unpaired (same, extensive)": Claim(
        "An aversion lowers overtrained rats' eating", -1, -33.27, 28.05
    ),
}


def verdict(sign: int, low: float, high: float) -> str:
    """From a large cohort's interval. An effect must be past `SMALLEST` on the claimed side, and none within it."""
    if sign:
        near, far = sorted((sign * low, sign * high))
        return REPLICATES if near > SMALLEST else FAILS if far < SMALLEST else UNDECIDED
    if low > -SMALLEST and high < SMALLEST:
        return REPLICATES
    return FAILS if low > SMALLEST or high < -SMALLEST else UNDECIDED


def verdicts_table(large: pd.DataFrame, power: pd.DataFrame) -> pd.DataFrame:
    """From the large cohort's contrasts, and each one's power in the paper's design."""
    large, power = large.set_index("contrast"), power.set_index("contrast")
    rows = []
    for name, claim in PUBLISHED.items():
        estimate, found = large.loc[name, ["estimate", "ci_low", "ci_high"]].to_dict(), power["power"][name]
        judged = {"claim": claim.text, "verdict": verdict(claim.sign, estimate["ci_low"], estimate["ci_high"])}
        rows.append(judged | estimate | {"design_agrees": found if claim.sign else 1 - found, "contrast": name})
    return pd.DataFrame(rows)


def answer_of(verdicts: pd.DataFrame) -> list[str]:
    holds, is_effect = verdicts["verdict"] == REPLICATES, [bool(PUBLISHED[name].sign) for name in verdicts["contrast"]]
    effects, nulls = holds[is_effect], holds.drop(holds[is_effect].index)
    of_nulls = f"{nulls.sum()} of its {len(nulls)} findings of no effect"
    said = [f"{effects.sum()} of the paper's {len(effects)} effects replicate, and {of_nulls}."]
    failed = [f'"{text}"' for text in verdicts["claim"][verdicts["verdict"] == FAILS]]
    return said + [f"A large cohort contradicts {named(failed, len(failed))}."] * bool(failed)


def side_by_side(ours: pd.DataFrame, large: pd.DataFrame) -> pd.DataFrame:
    """The paper's statistics, those of one draw of its design, and the large cohort's estimates."""
    paper = pd.DataFrame(PUBLISHED.values(), list(PUBLISHED))[["statistic", "df", "p"]].add_prefix("paper_")
    ours, large = (table.set_index("contrast").loc[paper.index] for table in (ours, large))
    paper["paper_p"] = ["<.001" if pd.isna(p) else f"{p:.2f}".lstrip("0") for p in paper["paper_p"]]
    parts = [
        ours[["test", "df_effect", "unit"]],
        paper,
        ours[["statistic", "df", "p", "estimate"]].add_prefix("our_"),
        large[["estimate", "ci_low", "ci_high"]].add_prefix("large_"),
    ]
    return pd.concat(parts, axis=1).rename_axis("contrast").reset_index()
