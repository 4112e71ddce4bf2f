"""What to tell a user who gives a method a setting that it does not have."""

import re

from tdlab.base.errors import Error, did_you_mean

_RUN_OPTIONS = {
    **dict.fromkeys(("gamma", "discount", "discount_factor", "discount_rate"), "gamma"),
    **dict.fromkeys(("steps", "total_timesteps", "num_steps", "max_steps"), "steps"),
    **dict.fromkeys(("episodes", "n_episodes", "num_episodes"), "episodes"),
    **dict.fromkeys(("seed", "random_state"), "seed"),
    "average": "average",
    "time_limit": "time_limit",
}
_OTHER_NAMES = {
    **dict.fromkeys(("lr", "learning_rate", "step_size", "stepsize"), "alpha"),
    **dict.fromkeys(("eps", "exploration_rate"), "epsilon"),
    **dict.fromkeys(("lambda", "lambda_", "lambd", "lmbda", "trace_decay"), "lam"),
    **dict.fromkeys(("n_steps", "n_step"), "n"),
    "tau": "temperature",
    "centering": "centring",
    "beta": "average_step",
}
_OF_A_SCHEDULE = re.compile(
    r"(^|_)(decay|min|max|start|end|final|initial|init|schedule)(_rate)?(_|$)"
)


def unknown_setting(method: str, name: str, known: list[str], owners: list[str]) -> Error:
    """`owners` are the methods that do have a setting of this name."""
    scheduled = _OF_A_SCHEDULE.sub("", name)
    scheduled = _OTHER_NAMES.get(scheduled, scheduled)
    if name in _RUN_OPTIONS:
        way_out = f" It belongs to the run: train(problem, {method}(), {_RUN_OPTIONS[name]}=...)."
    elif _OTHER_NAMES.get(name) in known:
        way_out = f" Did you mean {_OTHER_NAMES[name]!r}?"
    elif scheduled != name and scheduled in {"alpha", "epsilon", "temperature"}.intersection(known):
        way_out = (
            f" For one that changes, give a schedule: {scheduled}=tdlab.Linear(1, 0.1), "
            "or tdlab.Exponential(1, 0.01)."
        )
    elif owners:
        way_out = f" It is a setting of {', '.join(owners)}."
    else:
        close = [each for each in known if each[0] == name[:1].lower()]
        way_out = did_you_mean(name, close) or f" It has: {', '.join(known)}."
    return Error(f"{method} has no setting {name!r}.{way_out}")
