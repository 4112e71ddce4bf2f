"""`explain`, and what it gives back."""

import html
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tdlab.base import checks
from tdlab.base.atomic import atomic
from tdlab.base.budget import Budget
from tdlab.base.errors import Error
from tdlab.files.writing import write_csv
from tdlab.mdp.labels import as_text
from tdlab.training.train import load_for_training
from tdlab.views.explain.account import Account
from tdlab.views.explain.listing import listing
from tdlab.views.explain.page import page
from tdlab.views.explain.recording.recording import record

if TYPE_CHECKING:
    import pandas as pd


def explain(
    problem: Any,
    method: Any = None,
    *,
    gamma: float | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    skip: int = 0,
    seed: int | None = None,
    progress: Callable[[float], object] | None = None,
    **options: Any,
) -> "Explanation":
    """Record each update of the run that `train` makes with the same arguments.

    method:          one method, or a list of two: the first acts, and both learn from its steps.
    steps, episodes: how much to record. By default, at least 3 episodes and 100 steps.
    skip:            episodes to run first, compiled and unrecorded.
    progress:        called now and then with the fraction of those that is done.
    """
    methods = list(method) if isinstance(method, list | tuple) else [method]
    if not 1 <= len(methods) <= 2:
        raise Error(
            f"explain shows one method or two, not {len(methods):,}. For more, use compare."
        )
    length, skip = Budget(steps, episodes), checks.whole_number("skip", skip, 0)
    problem, seed = load_for_training(problem, options), checks.seed(seed or 0)
    return Explanation(record(problem, methods, gamma, length, skip, seed, progress))


class Explanation(Account):
    """Recorded updates. Print it, read `updates`, or `save` it as a page."""

    @cached_property
    def updates(self) -> "pd.DataFrame":
        """A row for each update: target = reward_sum + discount · bootstrap + other."""
        return _frame(self.update_rows(), self.update_columns).astype({"time": "Int64"})

    @cached_property
    def changes(self) -> "pd.DataFrame":
        """A row for each estimate that changed. `update` is a row of `updates`."""
        rows = [
            (row, self.labels[which], *self.pair(state, action), *map(self.signed, values))
            for row, (which, update) in enumerate(self.in_order)
            for state, action, *values in update.changes
        ]
        return _frame(rows, ["update", "method", "state", "action", "old", "new"])

    def html(self) -> str:
        """One page that needs no network."""
        return page(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to an .html file, or the updates to a .csv file."""
        suffix = Path(path).suffix.lower()
        if suffix == ".csv":
            write_csv(self.updates, path)
        elif suffix in (".html", ".htm"):
            with atomic(path) as temporary:
                temporary.write_text(self.html(), encoding="utf-8")
        else:
            raise Error(f"Cannot write {path}: end it in .html for the page, or .csv for a table.")

    def as_dict(self) -> dict[str, Any]:
        """The facts and the updates in plain Python, with labels as text."""
        rows = self.update_rows()
        updates = [dict(zip(self.update_columns, row, strict=True)) for row in rows]
        for update in updates:
            for name in "state", "action":
                update[name] = None if update[name] is None else as_text(update[name])
        facts = {name: getattr(self, name) for name in ("gamma", "seed", "steps", "episodes")}
        named = {"problem": self.problem.name, "methods": self.labels, "acting": self.labels[0]}
        return named | facts | {"updates": updates, "notes": self.notes}

    def __repr__(self) -> str:
        return listing(self)

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts" style="width: 100%; height: 900px; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html())}"></iframe>'


def _frame(rows: list[tuple[Any, ...]], columns: list[str]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=columns)
