"""The devaluation paper's figures, statistics and population means: python batch/devaluation_results.py"""

from publishing import publish_figure, publish_table

import habitsim as hs
from habitsim.display.text import readable
from habitsim.library.devaluation import Devaluation


class WithCause(Devaluation):
    def measures(self) -> dict[str, hs.Measure]:
        return super().measures() | {"cause_1": hs.Mean("p_cause_1", phase="exposure", last=1)}


def main() -> None:
    paper = hs.reproduce("devaluation")
    assert isinstance(paper, hs.Result)
    for name, chart in paper.figures.items():
        publish_figure(chart, f"devaluation-{name.replace('_', '-')}")
    publish_table(readable(paper.verdicts.drop(columns="contrast")), "reproduction-devaluation.md", "verdicts")
    publish_table(readable(paper.published.filter(regex="^(?!large_)")), "reproduction-devaluation.md", "published")
    rats = hs.sweep(WithCause, {"particles": [3000, 10**6]}, rats=20_000, keep="rats").rats
    rats = rats.query("particles == 3000 or (context == 'same' and training == 'moderate')")
    means = rats.groupby(["particles", "training", "context", "pairing"])[["lever_test", "consumption_test", "cause_1"]]
    publish_table(
        readable(means.mean().map("{:.3f}".format).reset_index()), "reproduction-devaluation.md", "population"
    )


if __name__ == "__main__":
    main()
