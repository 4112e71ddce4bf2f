"""Which options a problem takes, and where a misplaced option belongs."""

import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from tdlab.base.errors import did_you_mean

_GAMMA = "The discount is gamma=, which goes to solve, evaluate, train or compare."
_STEPS = "The budget is steps= or episodes=, which goes to train or compare."
_LIMIT = "An episode is cut by time_limit=, and solve and evaluate count horizon= steps."
_ADVICE = {
    "bins": "To make a table, give state_bins=. For tiles, give tiles=tdlab.Tiles(bins=...).",
    **dict.fromkeys(("gamma", "discount", "discount_factor", "discount_rate"), _GAMMA),
    **dict.fromkeys(("steps", "n_steps", "num_steps", "timesteps", "total_timesteps"), _STEPS),
    **dict.fromkeys(("episodes", "n_episodes", "num_episodes", "max_episodes"), _STEPS),
    **dict.fromkeys(("max_steps", "max_episode_steps", "horizon"), _LIMIT),
    **dict.fromkeys(
        ("tolerance", "tol", "theta", "threshold"),
        "The largest error is tolerance=, which goes to solve or evaluate.",
    ),
    **dict.fromkeys(
        ("seed", "seeds", "random_state", "rng"),
        "Randomness is fixed by seed=, which goes to train or compare.",
    ),
    "average": "average=True goes to solve, evaluate, train or compare.",
    "render_mode": "Only Gymnasium's own environments render: see to_gymnasium.",
}
_METHOD_SYNONYMS = {
    **dict.fromkeys(("learning_rate", "lr", "step_size"), "alpha"),
    **dict.fromkeys(("eps", "exploration_rate"), "epsilon"),
    **dict.fromkeys(("lambda", "lambda_", "lambd", "lmbda"), "lam"),
}


def parameters_of(maker: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The named parameters of a function or class, with those that a class passes to its bases."""
    found: dict[str, inspect.Parameter] = {}
    for each in maker.__mro__ if isinstance(maker, type) else [maker]:
        with suppress(ValueError, TypeError):  # compiled code may have no signature
            parameters = inspect.signature(each).parameters.values()
            starred = {it.kind for it in parameters} & {inspect.Parameter.VAR_KEYWORD}
            named = (it for it in parameters if it.kind not in (it.VAR_KEYWORD, it.VAR_POSITIONAL))
            found = {parameter.name: parameter for parameter in named} | found
            if not starred:
                break
    return found


def advice_on(names: Iterable[str]) -> str:
    """Where the first of these options belongs, if it is meant for a solver or a learner."""
    from tdlab.methods.method import REGISTRY  # slow to import, and needed only for an error

    for name in names:
        if name in _ADVICE:
            return _ADVICE[name]
        setting = _METHOD_SYNONYMS.get(name, name)
        for method in REGISTRY["sarsa"], *REGISTRY.values():
            if setting in method.setting_names():
                example = f"train(problem, tdlab.{method.__name__}({setting}=...))"
                return f"{setting} is a setting of the method: {example}."
    return ""


def spelling_hint(name: str) -> str:
    """A suggestion among the keywords of `load` and of the functions that pass options to it."""
    own = "start", "terminal", "time_limit", "gamma", "steps", "episodes", "seed", "tolerance"
    return did_you_mean(name, [*own, "horizon", "method", "average", "resume", "compiled"])
