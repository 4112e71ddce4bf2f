"""The options that `solve` and `evaluate` share, checked once."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.mdp.model import Model
from tdlab.mdp.settings import uses_average
from tdlab.problems.loading import ProblemLike, load_model, option_defaults

_LONGEST_HORIZON = 10**9
_TIME_LIMITS = "time_limit", "max_episode_steps"
_OTHER_NAMES = {  # what other solvers call each option; `load` knows the names that learners share
    "gamma": ("beta",),
    "tolerance": ("atol", "epsilon", "eps", "precision"),
    "horizon": ("steps", "n_steps", "periods", "T", "N"),
    "average": ("criterion", "objective", "average_reward"),
    "method": ("algorithm", "solver"),
    "max_iterations": ("max_iter", "iterations", "n_iter", "n_iters"),
    "sweeps": ("k", "max_iterations", "max_iter", "iterations", "n_iter", "n_iters"),
    "policy": ("pi", "initial_policy", "policy0"),
}


@dataclass(frozen=True)
class Objective:
    """What is being maximised: a discounted total, over a horizon or for ever, or the average."""

    gamma: float  # 1 for the average
    horizon: int | None
    average: bool

    @classmethod
    def of(cls, model: Model, gamma: object, horizon: object, average: object) -> "Objective":
        if uses_average(model.average, average, gamma, horizon):
            return cls(1.0, None, True)
        if horizon is not None:
            horizon = checks.whole_number("horizon", horizon, 1, _LONGEST_HORIZON)
        undiscounted = model.average and average is None  # so only a horizon was given
        return cls(checks.discount(gamma, 1.0 if undiscounted else model.gamma), horizon, False)


def model_for(
    problem: ProblemLike, options: Mapping[str, Any], caller: Callable[..., Any]
) -> Model:
    """Load the problem with the options that are not among the caller's own parameters."""
    if isinstance(problem, Model) and not options:
        return problem
    refuse_time_limit(options)
    try:
        return load_model(problem, **options)
    except Error as error:
        own = inspect.signature(caller).parameters
        for name in options:  # only now, since a problem may have an option of any name
            refused = f"'{name}'" in str(error) or f" {name}=" in str(error)
            if refused and (meant := _meant(name, own)) and name not in option_defaults(problem):
                raise Error(f"There is no option {name}= here. Did you mean {meant}=?") from None
        raise


def refuse_time_limit(options: Mapping[str, Any]) -> None:
    for name in _TIME_LIMITS:
        if (steps := options.get(name)) is not None:
            raise Error(
                f"{name} has no effect on exact values: it only cuts a learner's episodes short. "
                f"To count the first {steps} steps alone, use --horizon (horizon= in Python)."
            )


def _meant(name: str, own: Collection[str]) -> str | None:
    known = [option for option, others in _OTHER_NAMES.items() if option in own and name in others]
    return next(iter(known or get_close_matches(name, own, n=1, cutoff=0.8)), None)
