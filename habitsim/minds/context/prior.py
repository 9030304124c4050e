"""Which cause a rat expects behind a trial, before it has seen any of it."""

from habitsim import Parameter, Part, compiled


@compiled
class CausePrior(Part):
    """The Chinese restaurant process: P(old cause) is proportional to its trials, and P(new cause) to alpha.

    Each cause also carries a *trace*, a number that starts at 0 and is the prior's to use.
    """

    alpha = Parameter(
        1e-7, "Concentration: how readily a new cause is opened", minimum=0, maximum=1e12, fit=(1e-10, 10), log=True
    )

    def old_weight(self, trials: float, trace: float) -> float:
        """The weight of a cause that has had this many trials."""
        return trials

    def new_weight(self) -> float:
        """The weight of a new cause."""
        return self.alpha

    def next_trace(self, trace: float, joined: bool) -> float:
        """A cause's trace after a trial, which it has `joined` or not."""
        return trace
