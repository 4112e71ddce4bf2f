"""The notes of a result: on its accuracy, and on values that need explaining."""

import math
import warnings

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.base.errors import counted
from tdlab.base.stored import stored
from tdlab.mdp.model import Model
from tdlab.planning.tolerance import largest, wanted_bound


@stored("ConvergenceWarning")
class ConvergenceWarning(RuntimeWarning):
    """Issued by `solve` and `evaluate` when rounding keeps them from proving the tolerance.

    That takes a model in which some states need over about 1e14 steps to leave. The result then has
    ``converged=False`` and a note, and its `error_bound` still holds.

    Examples
    --------
    To make it an error:

    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=tdlab.ConvergenceWarning):
    ...     tdlab.solve("gridworld").converged
    True
    """


def accuracy(
    model: Model, values: Floats, bound: float, tolerance: float, stopped_at: int | None, what: str
) -> tuple[bool, list[str]]:
    """Whether the values have converged, and what to say about it. `what` is their name."""
    size = largest(values)
    if bound <= tolerance and (
        bound <= wanted_bound(tolerance, size) or bound <= tolerance * largest(model.reward)
    ):
        return True, []
    if stopped_at is None and bound <= max(tolerance, 1e-12) * size:
        return True, [f"Floating point allows only a relative tolerance: the bound is {bound:.2g}."]
    error = f"may be wrong by {bound:.2g}" if bound < math.inf else "have no proven bound"
    if stopped_at is not None:
        return False, [
            f"Not converged: after {counted(stopped_at, 'iteration')} the {what} {error}."
        ]
    note = (
        f"Not converged: the {what} {error}. Some states take so many steps to leave that "
        "rounding errors spoil the proof. A smaller gamma or a horizon avoids that."
    )
    warnings.warn(note, ConvergenceWarning, stacklevel=5)  # at the caller of `solve`
    return False, [note]


def about_states(model: Model, values: Floats, endless: Flags | None) -> list[str]:
    """Sentences on the values that are not finite, and on where the policy does not end."""
    notes = []
    if not (finite := np.isfinite(values[:-1])).all():
        shown = model.sign * values[:-1]
        for value, name in (-np.inf, "minus infinity"), (np.inf, "infinity"):
            if (shown == value).any():
                notes.append(
                    f"The {'cost' if model.costs else 'value'} is {name} at "
                    f"{_some(model, shown == value)}: the episode may never end, and the "
                    f"{'losses' if model.sign * value < 0 else 'gains'} go on. For the long-run "
                    "average per step, use --average (average=True in Python)."
                )
        if np.isnan(shown).any():
            notes.append(
                f"There is no value (NaN) at {_some(model, np.isnan(shown))}, which the policy "
                "never reaches: from there it lacks an action, or its return is undefined."
            )
    if endless is not None and (endless & finite).any():
        notes.append(f"The policy may never end the episode from {_some(model, endless & finite)}.")
    return notes


def about_average(
    model: Model, gain: Floats, bound: float, bias: Floats, bias_bound: float, tolerance: float
) -> list[str]:
    """Sentences on what the average counts, on gains that differ, and on a doubtful bias."""
    notes, gain, worth = [], gain[:-1], "cost" if model.costs else "reward"
    if model.continuing.terminated.any():
        notes.append(
            "The average runs across episodes: each ending leads straight to a start state, with "
            "no step in between."
        )
    if model.time_limit is not None:
        notes.append(f"The time limit of {model.time_limit:,} steps plays no part in the average.")
    if np.nanmax(gain) - np.nanmin(gain) > 2 * bound:
        low, high = sorted(model.sign * np.array([np.nanmin(gain), np.nanmax(gain)]) + 0.0)
        notes.append(
            f"The average {worth} depends on where you start: it ranges from {low:.7g} to "
            f"{high:.7g}."
        )
    if model.absorbed is not None and model.absorbed.any():
        traps = np.bincount(model.next_state[model.absorbed], minlength=len(model.states)) > 0
        notes.append(
            f"There is no way out of {_some(model, traps)}, where the average is 0. If episodes "
            "end and restart there, say so with --terminal (terminal= in Python)."
        )
    if np.isnan(gain).any():
        notes.append(
            f"There is no gain or bias (NaN) at {_some(model, np.isnan(gain))}, which the policy "
            "never reaches: from there it lacks an action."
        )
    if bias_bound > tolerance * max(1.0, largest(bias)):
        error = f"may be wrong by {bias_bound:.2g}" if bias_bound < math.inf else "is not proven"
        notes.append(
            f"The bias {error}, since some states take very many steps to leave. The error bound "
            "of the gain still holds."
        )
    return notes


def _some(model: Model, states: Flags) -> str:
    """Names one of the states, a start if possible, and counts the rest."""
    others = np.count_nonzero(states) - 1
    state = model.states[int(np.argmax(states * (1 + model.start)))]
    return f"state {state!r}" + (f" and {others:,} more" if others else "")
