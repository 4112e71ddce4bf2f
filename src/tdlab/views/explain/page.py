"""The page: its template, style and scripts, with a recording as JSON, in one file."""

import json
import math
from collections import defaultdict
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from tdlab.mdp.box import Box
from tdlab.mdp.labels import as_text
from tdlab.mdp.pairs import Pairs
from tdlab.views.explain.account import Account, state_text
from tdlab.views.explain.recording.recording import Learning
from tdlab.views.explain.recording.updates import Moment, Update
from tdlab.views.subject import grid_of

_MOST_CELLS = 2_500  # of a grid that is drawn
_MOST_BYSTANDERS = 8  # in one state, of the actions that were never taken or updated
_SCRIPTS = (
    *("text", "timeline", "shapes", "values", "grid", "plane"),
    *("equation", "diagram", "panel", "player"),
)
_AS_COSTS = str.maketrans("R", "C")


def page(account: Account) -> str:
    folder = files(__package__) / "assets"

    def read(name: str) -> str:
        return (folder / name).read_text(encoding="utf-8")

    data = json.dumps(_PageData(account).everything(), separators=(",", ":"), allow_nan=False)
    return Template(read("page.html")).substitute(
        style=read("page.css"),
        script="\n".join(read(f"{name}.js") for name in _SCRIPTS),
        data=data.replace("<", r"\u003c"),  # so that no label can close its element
    )


class _PageData:
    """States and actions go by their indices; only those that the page can show are named."""

    def __init__(self, account: Account) -> None:
        self.account, self.recording = account, account.recording
        self.grid = self._grid()
        # Each state to show, with the places of its actions that play a part.
        self.involved: dict[int, set[int | None]] = defaultdict(set)
        for state in range(len(self.grid["cells"])) if self.grid else ():
            self.involved[state] = set()
        self.actions: dict[int, str] = {}

    def everything(self) -> dict[str, Any]:
        account, recording = self.account, self.recording
        moments = list(map(self._moment, recording.moments))
        updates = [list(map(self._update, it.updates)) for it in recording.learnings]
        methods = list(map(self._method, account.labels, recording.learnings, updates))
        space: Any = recording.space
        tiled = isinstance(space, Box)
        return {
            **{name: getattr(account, name) for name in ("facts", "notes", "costs", "gamma")},
            "problem": account.problem.name,
            "whoActs": account.who_acts,
            "grid": self.grid,
            "points": [list(map(_short, it.observation[:2])) for it in recording.moments if tiled],
            "moments": moments,
            "methods": methods,
            "states": {state: _state_text(account.state(state)) for state in self.involved},
            "actions": self.actions,
            "widths": {} if tiled else {it: int(space.counts[it]) for it in self.involved},
        }

    def _grid(self) -> dict[str, Any] | None:
        model: Any = self.account.problem
        if (grid := grid_of(model, _MOST_CELLS)) is None:
            return None
        over = np.flatnonzero(model.terminal).tolist()
        return vars(grid) | {"cells": grid.cells.tolist(), "terminal": over}

    def _method(self, label: str, learning: Learning, updates: list[Any]) -> dict[str, Any]:
        method, space = learning.setup.method, self.recording.space
        equation = method.equation
        if self.account.costs:
            equation = equation.translate(_AS_COSTS).replace("max", "min")
        return {
            "label": label,
            "settings": repr(method),
            "equation": equation,
            "learnsQ": method.learns_q,
            "updates": updates,
            "rows": self._last_rows(learning, space) if isinstance(space, Pairs) else None,
        }

    def _last_rows(self, learning: Learning, pairs: Pairs) -> dict[int, list[Any]]:
        """Each state's [action, estimate] pairs at the end. The page undoes changes from there."""
        Q, rows = learning.values, {}
        for state, involved in self.involved.items():
            if not learning.setup.method.learns_q:
                rows[state] = [[None, self._value(Q[state, 0])]]
                continue
            row = Q.read(Q.rows.start(state) + np.arange(pairs.counts[state]))
            others = [at for at in np.argsort(-row, kind="stable").tolist() if at not in involved]
            places = sorted([at for at in involved if at is not None] + others[:_MOST_BYSTANDERS])
            rows[state] = [[self._named(state, at), self._value(row[at])] for at in places]
        return rows

    def _moment(self, moment: Moment) -> list[Any]:
        action = self._action(moment.state, moment.action)
        reward = None if moment.reward is None else self._value(moment.reward)
        return [moment.episode, moment.time, moment.state, action, reward, moment.ending]

    def _update(self, update: Update) -> list[Any]:
        value, action = self._value, self._action
        terms = [
            [it.kind, _short(weight), value(it.value), it.moment]
            + ([] if it.state is None else [it.table, it.state, action(it.state, it.action)])
            for it, weight in update.terms.items()
        ]
        changes = [
            [it.state, action(it.state, it.action), value(it.old), value(it.new)]
            for it in update.changes
        ]
        return [
            *(update.moment, update.origin, update.table, update.state),
            *(action(update.state, update.action), terms, value(update.other)),
            *(value(update.target), value(update.target - update.old), _short(update.alpha)),
            *(value(update.old), value(update.new), int(update.by_trace), changes),
        ]

    def _action(self, state: int, place: int | None) -> int | None:
        """An action's index, noting that it plays a part. An ending may offer none."""
        space, involved = self.recording.space, self.involved[state]
        if place is None or (isinstance(space, Pairs) and place >= space.counts[state]):
            return None
        involved.add(place)
        return self._named(state, place)

    def _named(self, state: int, place: int) -> int:
        index = self.account.action_index(state, place)
        self.actions[index] = self.recording.space.actions.text(index)
        return index

    def _value(self, value: float) -> float | str:
        return _short(self.account.signed(value))


def _short(value: float) -> float | str:
    """Enough digits to tell a greedy action from its rivals, and text where JSON has no number."""
    if not math.isfinite(value):
        return json.dumps(float(value))
    rounded = float(f"{value:.8g}")
    return int(rounded) if abs(rounded) < 1e9 and rounded.is_integer() else rounded


def _state_text(state: Any) -> str:
    return f"({state_text(state, ', ')})" if isinstance(state, tuple) else as_text(state)
