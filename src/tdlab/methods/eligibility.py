"""What the trace rules share (Chapter 12). The step size is folded into the trace z."""

from functools import partial

from tdlab.base.checks import number, one_of
from tdlab.base.errors import Error
from tdlab.methods.rule import Rule
from tdlab.methods.settings import setting
from tdlab.methods.setup import Setup
from tdlab.parts.traces import Traces
from tdlab.parts.values import LinearValues

lam_setting = partial(
    setting, check=number, low=0, high=1, doc="float: λ, by which a trace fades each step."
)
trace_setting = partial(
    setting,
    check=one_of,
    choices=("accumulating", "replacing", "true-online"),
    doc='{"accumulating", "replacing", "true-online"}: The kind of trace.',
)


class ReplacingTraces(Traces, trusted=True):
    def mark(self, Q: LinearValues, S: int, A: int, alpha: float) -> None:
        """z ← α wherever x(S, A) is 1 (12.12). The state's other actions keep their traces."""
        self.add(Q, S, A, alpha, share=1.0, kept=0.0)


class DutchTraces(Traces, trusted=True):
    def mark(self, Q: LinearValues, S: int, A: int, alpha: float) -> None:
        """z ← z + α(1 − z·x)x (12.11), where z has already decayed"""
        self.add(Q, S, A, alpha, share=1 - self.overlap(Q, S, A), kept=1.0)


class TraceRule(Rule):
    """A rule with traces `z`, which no episode inherits from the one before."""

    saved = ("old",)

    Q: LinearValues
    lam: float
    divergence_hint = (
        "Accumulating traces add up on revisits, which multiplies the step size. "
        "Use a smaller alpha or lam, or another kind of trace."
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        kinds = {"replacing": ReplacingTraces, "true-online": DutchTraces}
        traces = kinds.get(setup.method.get("trace"), Traces)
        if traces is ReplacingTraces and not self.Q.is_binary():
            raise Error('Replacing traces need features that are 0 or 1. Use trace="true-online".')
        self.z = traces(self.Q.weight_count(), self.gamma * self.lam)
        self.old = 0.0  # the true online methods' V_old or Q_old

    def make_values(self, setup: Setup) -> LinearValues:
        if setup.method.learns_q:
            values = setup.action_values(ranked=False)
        else:
            values = setup.representation.state_values(setup.method.initial)
        assert isinstance(values, LinearValues)  # a method with traces refuses a network
        return values

    def begin(self, S: int) -> int:
        self.z.clear()
        self.old = 0.0
        return self.policy.choose(self.Q, S)


class FineTraceRule(TraceRule):
    """Drops a trace only once it is lost in rounding, since a ratio or a later δ may be large."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.z = self.make_traces(self.Q)

    def make_traces(self, values: LinearValues) -> Traces:
        return Traces(values.weight_count(), self.gamma * self.lam, cutoff=1e-15)
