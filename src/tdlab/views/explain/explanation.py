"""`explain`, and what it gives back."""

import html
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tdlab.base import checks
from tdlab.base.atomic import atomic
from tdlab.base.budget import Budget
from tdlab.base.errors import Error
from tdlab.base.progress_bar import with_progress_bar
from tdlab.base.stored import stored
from tdlab.files.writing import write_csv
from tdlab.mdp.labels import as_text
from tdlab.problems.loading import Problem, ProblemLike, load
from tdlab.training.task import MethodLike, space_of
from tdlab.views.explain.labelled import LabelledRecording
from tdlab.views.explain.listing import listing
from tdlab.views.explain.page import page
from tdlab.views.explain.recording.recording import record

if TYPE_CHECKING:
    import pandas as pd


@with_progress_bar("Recording")
def explain(
    problem: ProblemLike,
    method: MethodLike | Sequence[MethodLike] | None = None,
    *,
    gamma: float | None = None,
    average: bool | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    skip: int = 0,
    seed: int | None = None,
    experience: Literal["own", "shared"] | None = None,
    progress: Callable[[float], object] | None = None,
    **options: Any,
) -> "Explanation":
    """Record each update of the run that `train` makes with the same arguments.

    Parameters
    ----------
    problem : anything that `load` takes
    method : Method, its name, or a list of two, default None
        By default Q-learning, or `train`'s own choice where the states cannot be listed.
    gamma : float, default None
        The discount. By default, the problem's own.
    average : bool, default None
        Aim at the long-run average reward, whose estimate R̄ is then part of each target.
        By default, as the problem says.
    steps, episodes : int, default None
        How much to record of each run. By default, whole episodes until there are at least 3 of
        them and 100 steps, up to 5,000 steps; for the average, 500 steps.
    skip : int, default 0
        Episodes to run first, compiled and unrecorded.
    seed : int, default None
        Fixes all randomness. None means 0.
    experience : {"own", "shared"}, default None
        For two methods. With "own", each acts for itself. With "shared", the first acts and both
        learn from its steps. By default they share only if both follow the same fixed policy.
    progress : callable, default None
        Called now and then with the fraction of the skipped episodes that is done.
    **options
        Passed to `load`.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> sarsa = tdlab.Sarsa(alpha=0.5, epsilon=0.1)
    >>> first = tdlab.explain("windy", sarsa, steps=5).updates.iloc[0]
    >>> print(first.state, first.target, first.old, first.new)
    (3, 0) -1.0 0.0 -0.5
    """
    methods = list(method) if isinstance(method, list | tuple) else [method]
    if not 1 <= len(methods) <= 2:
        raise Error(
            f"explain shows one method or two, not {len(methods):,}. For more, use compare."
        )
    shared = None
    if experience is not None:
        shared = checks.one_of("experience", experience, ("own", "shared")) == "shared"
        if len(methods) == 1:
            raise Error(
                "experience says how two methods get their steps. Give two, or leave it out."
            )
    checks.progress(progress)
    length, skip = Budget(steps, episodes), checks.whole_number("skip", skip, 0)
    loaded, seed = load(problem, **options), checks.seed(0 if seed is None else seed)
    methods = [default_name(loaded) if it is None else it for it in methods]
    return Explanation(
        record(loaded, methods, gamma, average, length, skip, seed, shared, progress)
    )


def default_name(problem: Problem) -> str | None:
    """A student expects Q-learning, and not the strongest learner, which `train` would choose."""
    return "q-learning" if space_of(problem).tabular else None


@stored("Explanation")
class Explanation(LabelledRecording):
    """Recorded updates. Print it, read `updates`, or `save` it as a page, which a notebook shows.

    Attributes
    ----------
    updates, changes : pandas.DataFrame
        A row for each update, and for each estimate that an update changed.
    methods : list of Method
        With their defaults filled in.
    labels : list of str
        The methods' names in the tables.
    experience : {"own", "shared"}
        Whether each method acted for itself, or the second learned from the first one's steps.
    steps, episodes : int
        How much of the first method's run is recorded.
    notes : list of str
        What to know before reading the updates.

    Examples
    --------
    >>> walk = tdlab.explain("walk5", tdlab.TD(alpha=0.1, initial=0.5), episodes=1)
    >>> len(walk.updates) == walk.steps, len(walk.changes)
    (True, 1)
    >>> walk.save("walk.html")
    """

    @cached_property
    def updates(self) -> "pd.DataFrame":
        """A row for each update: target = reward_sum + discount · bootstrap + other."""
        return _frame(self.update_rows(), self.update_columns).astype({"time": "Int64"})

    @cached_property
    def changes(self) -> "pd.DataFrame":
        """A row for each estimate that changed. `update` is a row of `updates`."""
        records = self.recording.records
        rows = [
            (
                row,
                self.labels[which],
                *records[which].labels(state, action),
                *map(self.signed, values),
            )
            for row, (which, update) in enumerate(self.in_order)
            for state, action, *values in update.changes
        ]
        return _frame(rows, ["update", "method", "state", "action", "old", "new"])

    def html(self) -> str:
        """The interactive page, as the text of one HTML file that needs no network."""
        return page(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page, or the table of updates.

        Parameters
        ----------
        path : str or path
            A name that ends in .html for the page, or in .csv for `updates`.
        """
        if checked_suffix(path) == ".csv":
            write_csv(self.updates, path)
        else:
            with atomic(path) as temporary:
                temporary.write_text(self.html(), encoding="utf-8", errors="backslashreplace")

    def as_dict(self) -> dict[str, Any]:
        """The facts and the updates in plain Python, with labels as text."""
        rows = self.update_rows()
        updates = [dict(zip(self.update_columns, row, strict=True)) for row in rows]
        for update in updates:
            for name in "state", "action":
                update[name] = None if update[name] is None else as_text(update[name])
        facts = {
            name: getattr(self, name) for name in ("gamma", "average", "seed", "steps", "episodes")
        }
        acting = self.labels[0] if self.recording.shared or len(self.labels) == 1 else None
        named: dict[str, Any] = {
            "problem": self.problem.name,
            "methods": self.labels,
            "settings": self.settings,
        }
        named |= {"experience": self.experience, "acting": acting}
        return named | facts | {"updates": updates, "notes": self.notes}

    def __repr__(self) -> str:
        return listing(self)

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts" style="width: 100%; height: 900px; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html())}"></iframe>'


def checked_suffix(path: str | os.PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in (".html", ".htm", ".csv"):
        raise Error(f"Cannot write {path}: end it in .html for the page, or .csv for a table.")
    return suffix


def _frame(rows: list[tuple[Any, ...]], columns: list[str]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=columns)
