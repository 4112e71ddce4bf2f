"""What a study's methods are run on: problems, crossed with their options and with discounts."""

import math
from collections.abc import Callable, Iterator, Mapping, ValuesView
from dataclasses import dataclass
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.problems.loading import Problem, option_defaults
from tdlab.studies.grids import listed
from tdlab.studies.settings import numbering

MOST_PROBLEMS = 1_000


@dataclass(frozen=True, eq=False)
class Case:
    problem: Problem
    gamma: float | None  # None for the problem's own
    parameters: dict[str, Any]  # whichever of the problem's name, options and gamma were swept


def cases_of(
    problems: Any, gammas: Any, sweep: Mapping[str, Any], load: Callable[..., Problem]
) -> list[Case]:
    """Each problem, made by `load(problem, **options)` with each combination of `sweep`."""
    sources, discounts = as_list(problems), listed("gamma", gammas)
    values = {name: listed(name, given) for name, given in sweep.items()}
    count = len(sources) * math.prod(map(len, values.values()))
    if not 0 < count <= MOST_PROBLEMS:
        raise Error(f"A study holds from 1 to {MOST_PROBLEMS:,} problems, not {count:,}.")
    variants = [dict(zip(values, each, strict=True)) for each in product(*values.values())]
    loaded = [[load(source, **options) for options in variants] for source in sources]
    given_names = isinstance(problems, Mapping)
    names = list(map(str, problems)) if given_names else [each[0].name for each in loaded]
    cases = []
    for name, suffix, own in zip(names, numbering(names), loaded, strict=True):
        for (problem, options), gamma in product(zip(own, variants, strict=True), discounts):
            swept = {"problem": name + suffix} if len(sources) > 1 or given_names else {}
            swept |= options | ({"gamma": gamma} if len(discounts) > 1 else {})
            cases.append(Case(problem, gamma, swept))
    return cases


def as_list(given: Any) -> list[Any]:
    """One problem or method, or several, as a list."""
    given = given.values() if isinstance(given, Mapping) else given
    return list(given) if isinstance(given, list | tuple | Iterator | ValuesView) else [given]


def takes_one_value(problem: Any, option: str) -> bool:
    """Whether an option is known to take a number, a flag or a word, so that a list is a sweep."""
    return option == "time_limit" or isinstance(option_defaults(problem).get(option), Real | str)


def split_options(
    problems: Any, options: Mapping[str, Any], sweep: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The problems' options that are fixed, and those that are swept, with `sweep`'s among them."""
    if not (isinstance(sweep, Mapping) and all(isinstance(name, str) for name in sweep)):
        raise Error(f'sweep must be a dict such as {{"p": [0.3, 0.4]}}, not {sweep!r:.80}.')
    for name in options.keys() & sweep.keys():
        raise Error(f"{name} is given twice: as an option, and in the sweep. Leave out one.")
    swept = {
        name: values
        for name, values in options.items()
        if isinstance(values, list | range | np.ndarray)
        and all(takes_one_value(problem, name) for problem in as_list(problems))
    }
    return {name: value for name, value in options.items() if name not in swept}, {**swept, **sweep}
