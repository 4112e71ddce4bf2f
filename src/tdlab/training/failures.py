"""Turns what goes wrong inside a rule into errors that a user can act on."""

import traceback

from tdlab.base.errors import DivergenceError, Error
from tdlab.jit.part import is_builtin
from tdlab.jit.user_code import is_users_file, place
from tdlab.methods.method import setting_text
from tdlab.methods.rule import Rule
from tdlab.methods.setup import Setup
from tdlab.parts.exploration import UncoveredStateError

FAILURES = DivergenceError, UncoveredStateError, IndexError


def explained(failure: Exception, setup: Setup, rule: Rule) -> Error:
    """The error for one of `FAILURES`. `Machine` has dealt with those in users' compiled code."""
    if isinstance(failure, DivergenceError):
        return divergence(setup, rule)
    if isinstance(failure, UncoveredStateError):
        state = setup.space.decode(failure.args[0])
        return Error(f"The given policy has no action for state {state!r}, which the run reached.")
    culprit = "the run" if is_builtin(type(setup.method)) else type(rule).__name__
    return Error(f"An index is out of range in {culprit}: {failure}.{_users_line(failure)}")


def divergence(setup: Setup, rule: Rule) -> DivergenceError:
    alpha = setup.method.alpha
    if isinstance(alpha, float) and alpha > 1:
        cause = "A step size above 1 overshoots its target. Use a smaller alpha."
    elif rule.divergence_hint:
        cause = rule.divergence_hint
    elif setup.storage != "table" and setup.target is not None:
        cause = (
            "Off-policy bootstrapping can diverge without a table. Use sarsa, or a smaller alpha."
        )
    else:
        cause = "Try a smaller alpha, and check the rewards' scale."
    name = f"{setup.method.name} with alpha {setting_text(alpha)}"
    return DivergenceError(f"The estimates of {name} diverged. {cause}")


def _users_line(failure: Exception) -> str:
    """The innermost line of the user's own code, in a run as plain Python."""
    frames = traceback.extract_tb(failure.__traceback__)
    own = [frame for frame in frames if is_users_file(frame.filename)]
    return place(own[-1].filename, own[-1].lineno or 0) if own else ""
