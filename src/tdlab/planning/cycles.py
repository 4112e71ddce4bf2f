"""Cycles at γ = 1: whether repeating one for ever gains, loses, or has no total at all."""

import math

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.mdp.model import Model
from tdlab.planning.approximation import Approximator
from tdlab.planning.backups import advantages
from tdlab.planning.bounds import excess, solved_bound
from tdlab.planning.equations import STOP, Equations
from tdlab.planning.graphs import end_components, trapped
from tdlab.planning.optimum import optimum

_RELATIVE_ZERO = 1e-10  # a cycle's total counts as 0 if it is this small beside its rewards
_WAY_OUT = (
    "Use the long-run average per step (--average, or average=True in Python), a discount "
    "(gamma below 1), or a horizon."
)


@stored("UnboundedError")
class UnboundedError(Error):
    """Raised by `solve` at γ = 1, when a cycle with positive reward makes the values unbounded.

    The message names a state on the cycle. Use ``average=True``, a discount or a horizon.

    Examples
    --------
    >>> pays_5 = tdlab.Model.from_arrays([[[1]]], [5], axes="sas")
    >>> try:
    ...     tdlab.solve(pays_5, gamma=1)
    ... except tdlab.UnboundedError:
    ...     print(tdlab.solve(pays_5, average=True).start_value)
    5.0
    """

    @classmethod
    def at(cls, model: Model, state: int) -> "UnboundedError":
        gains = "lowers the cost" if model.costs else "gains reward"
        return cls(
            f"The return is unbounded at gamma 1: a cycle through state {model.states[state]!r} "
            f"{gains} for ever. {_WAY_OUT}"
        )


@stored("UndefinedError")
class UndefinedError(Error):
    """Raised at γ = 1, when gains and losses can alternate for ever, so the return has no limit.

    The message names a state on the cycle. Use ``average=True``, a discount or a horizon.

    Examples
    --------
    >>> seesaw = tdlab.Model.from_arrays([[[0, 1]], [[1, 0]]], [1, -1], axes="sas")
    >>> try:
    ...     tdlab.evaluate(seesaw, gamma=1)
    ... except tdlab.UndefinedError:
    ...     print(tdlab.evaluate(seesaw, average=True).values)
    [ 0.5 -0.5]
    """

    @classmethod
    def at(cls, model: Model, state: int) -> "UndefinedError":
        return cls(
            f"The return is undefined at gamma 1: from state {model.states[state]!r}, gains and "
            f"losses can cycle for ever, and their total never settles. {_WAY_OUT}"
        )


def recurrent_totals(chain: Equations, stuck: Flags) -> tuple[Flags, Floats]:
    """A chain's recurrent states, and their values: 0, ±inf, or NaN if there is no limit."""
    recurrent, label = end_components(chain, stuck)
    reward = chain.rows.reward
    gains, loses = (
        (np.bincount(label, recurrent & signed) > 0)[label] for signed in (reward > 0, reward < 0)
    )
    totals = np.where(gains, np.inf, np.where(loses, -np.inf, 0.0))
    mixed = np.flatnonzero(gains & loses)
    if len(mixed):  # the sign is that of one lap, from a state of the cycle back to it
        root = np.zeros(chain.end, np.int64)
        np.maximum.at(root, label[mixed], mixed)
        moved = np.arange(chain.end + 1, dtype=np.uint32)
        moved[root[label[mixed]]] = chain.end
        laps = optimum(chain.select(mixed, moved=moved)[0], _RELATIVE_ZERO)
        lap = laps.values[root[label[mixed]]]
        totals[mixed] = np.where(np.abs(lap) > laps.bound, np.copysign(np.inf, lap), np.nan)
    return recurrent, totals


def refuse_unless_cycles_lose(model: Model, equations: Equations) -> None:
    """Check that every policy that never ends loses without limit. Zero cycles must be merged."""
    reward, owner = equations.rows.reward, equations.owner
    goes_on = ~equations.flags(equations.endings)
    if not (goes_on & (reward > 0)).any():
        return
    cyclic, label = end_components(equations, goes_on)
    doubtful = cyclic & np.isin(label, label[owner[cyclic & (reward > 0)]])[owner]
    if not doubtful.any():
        return
    gaining = end_components(equations, doubtful & (reward >= 0))[0] & (reward > 0)
    if gaining.any():
        raise UnboundedError.at(model, int(owner[gaining.argmax()]))
    _refuse_mixed_cycles(model, equations, doubtful)


def _refuse_mixed_cycles(model: Model, equations: Equations, doubtful: Flags) -> None:
    """For cycles with both gains and losses: refuse unless every one of them loses on average.

    Raise the rewards a little, and let every state stop for 0. The values are then finite only if
    no cycle gains or breaks even.
    """
    pairs = np.flatnonzero(doubtful)
    owners = np.append(np.arange(equations.end), equations.owner[pairs])
    stopping, _ = equations.regrouped(np.append(np.full(equations.end, STOP), pairs), owners)
    reward = stopping.rows.reward
    raised = stopping.with_rewards(reward + _RELATIVE_ZERO * np.abs(reward), stopping.slack)
    approximate = Approximator(raised)
    with np.errstate(all="ignore"):
        values, choice = approximate.iterate_policies(raised, raised.rows.first[:-1], 0.0)
        if approximate.endless is None:
            terms = excess(advantages(raised, values)[0], choice)
            if solved_bound(approximate, terms, choice, math.inf, 3) < math.inf:
                return
    state = int(equations.owner[pairs[equations.rows.reward[pairs].argmax()]])
    if approximate.endless is not None:
        chain = stopping.following(approximate.endless)
        recurrent, totals = recurrent_totals(chain, trapped(chain))
        if (totals == np.inf).any():
            raise UnboundedError.at(model, int((totals == np.inf).argmax()))
        state = int(recurrent.argmax())
    raise UndefinedError.at(model, state)
