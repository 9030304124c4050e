"""The transfer paper's claims, each as a score for every rat and a criterion for that score's 95% interval."""

import math

import pandas as pd

from habitsim.analysis.statistics import summarise

CLEAR_LINK = 1.0  # a weight this large multiplies the odds of a food by e
SMALL_SHARE = 1 / 3  # of an intact effect


def claims_table(variants: pd.DataFrame, links: pd.DataFrame, certainty: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim. `variants` and `certainty` have a row for each rat, and `links` for each rat's links."""

    def rise(variant: str, condition: str, over: str = "baseline") -> pd.Series:
        rats = variants[variants["variant"] == variant]
        return rats[condition] - rats[over]

    def weight(stage: str, parent: str, child: str) -> pd.Series:
        """Each rat's posterior mean. In the names, {first} and {second} are the numbers of that rat's levers."""
        rows = links[links["stage"] == stage]
        wanted = [(parent.format(first=n, second=3 - n), child.format(first=n, second=3 - n)) for n in (1, 2)]
        keys = pd.MultiIndex.from_frame(rows[["first_lever", "parent", "child"]])
        return rows[keys.isin([(1, *wanted[0]), (2, *wanted[1])])].set_index("rat")["mean"]

    def asymmetry(stage: str) -> pd.Series:
        return weight(stage, lever, "food_{second}") - weight(stage, lever, "food_3")

    lever, trained = "cause_lever_{first}", "instrumental"
    sounds = sum(weight("pavlovian", f"cause_sound_{n}", f"food_{n}") for n in (1, 2, 3)) / 3
    specific = (certainty["same"] - certainty["baseline"]).set_axis(
        certainty.set_index(["reward_probability", "rat"]).index
    )
    shrinkage = (
        specific.loc[certainty["reward_probability"].max()] - specific.loc[certainty["reward_probability"].min()]
    )
    same, general = rise("intact", "same"), rise("intact", "general")
    margin = SMALL_SHARE * max(min(same.mean(), general.mean()), 0)
    positive, negative, small = (0, math.inf), (-math.inf, 0), (-margin, margin)
    excites, inhibits = (CLEAR_LINK, math.inf), (-math.inf, -CLEAR_LINK)
    keeps_same, keeps_general = (((1 - SMALL_SHARE) * effect.mean(), math.inf) for effect in (same, general))
    of_paper = [
        ("Specific PIT", "same - baseline", same, positive),
        ("General PIT", "general - baseline", general, positive),
        ("The different sound has no effect", "different - baseline", rise("intact", "different"), None),
        ("A sound's cause excites its food", "weight", sounds, excites),
        ("Pressing excites the lever's food", "weight", weight(trained, "press", "food_{first}"), excites),
        ("A lever's cause excites its food", "weight", weight(trained, lever, "food_{first}"), excites),
        ("A lever's cause inhibits the other's food", "weight", weight(trained, lever, "food_{second}"), inhibits),
        ("Certain reward shrinks specific PIT", "richest - leanest", shrinkage, negative),
    ]
    ours = [
        ("The different sound has little effect", "different - baseline", rise("intact", "different"), small),
        ("The third food is inhibited less", "other's - third's weight", asymmetry(trained), inhibits),
        (
            "One lever: that asymmetry goes",
            "other's - third's weight",
            asymmetry("one_lever"),
            (-CLEAR_LINK, CLEAR_LINK),
        ),
        (
            "One lever: different acts as general",
            "different - general",
            rise("one_lever", "different", "general"),
            small,
        ),
        ("Specific lesion removes specific PIT", "same - baseline", rise("specific_lesion", "same"), small),
        ("Specific lesion spares general PIT", "general - baseline", rise("specific_lesion", "general"), keeps_general),
        ("General lesion removes general PIT", "general - baseline", rise("general_lesion", "general"), small),
        ("General lesion spares specific PIT", "same - baseline", rise("general_lesion", "same"), keeps_same),
    ]
    return pd.DataFrame([judge("paper", *claim) for claim in of_paper] + [judge("ours", *claim) for claim in ours])


def answer_of(claims: pd.DataFrame) -> list[str]:
    of_paper = claims[claims["source"] == "paper"]
    failed = of_paper["claim"][of_paper["holds"] == "no"]
    held = (
        f"{len(of_paper) - len(failed)} of the paper's {len(of_paper)} claims hold, with our priors and response rule."
    )
    return [held, *[f"These do not: {'; '.join(failed).lower()}."] * bool(len(failed))]


def judge(
    source: str, claim: str, score: str, scores: pd.Series, bounds: tuple[float, float] | None
) -> dict[str, object]:
    """A claim holds if the whole interval is within `bounds` or, without bounds, if the interval includes 0."""
    mean, low, high = summarise(scores.to_frame("score"), [], ["score"]).loc[0, ["mean", "ci_low", "ci_high"]]
    if bounds is None:
        criterion, holds = "includes 0", low <= 0 <= high
    else:
        sides = zip(("above", "below"), bounds, strict=True)
        criterion = ", ".join(f"{side} {bound:.2g}" for side, bound in sides if math.isfinite(bound))
        holds = bounds[0] < low and high < bounds[1]
    estimate = {"estimate": float(mean), "ci_low": float(low), "ci_high": float(high)}
    verdict = {"criterion": criterion, "holds": "yes" if holds else "no"}
    return {"claim": claim, "source": source, "score": score, **estimate, **verdict}
