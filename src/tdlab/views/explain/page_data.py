"""A recording as the page's scripts read it: `assets/timeline.js` unpacks these lists."""

import json
import math
import re
from collections import defaultdict
from typing import Any

import numpy as np

from tdlab.mdp.model import Model
from tdlab.mdp.pairs import Pairs
from tdlab.views import taxi
from tdlab.views.explain.labelled import LabelledRecording
from tdlab.views.explain.recording.traced import Source
from tdlab.views.explain.recording.updates import Update
from tdlab.views.subject import grid_of
from tdlab.views.words import Step, gymnasium_name, words_for

_MOST_CELLS = 2_500  # of a grid that is drawn
_MOST_UNUSED = 8  # in one state, of the actions that were never taken or updated
_MOST_LEAVES = 9  # of one state in a backup diagram
_AS_COSTS = str.maketrans("R", "C")


def page_data(recording: LabelledRecording) -> dict[str, Any]:
    words, records = words_for(recording.problem), recording.recording.records
    grid = _grid(recording.problem) if all(it.estimates is not None for it in records) else None
    methods = [_MethodData(recording, which, grid) for which in range(len(recording.methods))]
    return {
        **{name: getattr(recording, name) for name in ("facts", "notes", "costs")},
        "gamma": None if recording.average else recording.gamma,
        "problem": recording.problem.name,
        "whoActs": recording.who_acts,
        "isShared": recording.recording.shared,
        "grid": grid,
        "axes": [words.dimension(axis) for axis in range(2)],
        "hasChoices": len(methods[0].record.space.actions) > 1,
        "methods": [method.everything() for method in methods],
    }


def _grid(problem: Any) -> dict[str, Any] | None:
    """Each state's row, column and layer. A board shows one layer at a time."""
    if isinstance(problem, Model) and gymnasium_name(problem) == "Taxi":
        return _taxi_grid()
    if (grid := grid_of(problem, _MOST_CELLS)) is None:
        return None
    cells = [[*cell, 0] for cell in grid.cells.tolist()]
    return vars(grid) | {"cells": cells, "terminal": np.flatnonzero(problem.terminal).tolist()}


def _taxi_grid() -> dict[str, Any]:
    """A layer for each place of the passenger and each destination."""
    stops, layers = list(taxi.STOPS.values()), taxi.STATES // taxi.SIDE**2
    states = [taxi.TaxiState.of(state) for state in range(taxi.STATES)]
    errands = [
        {
            "text": taxi.errand(it.passenger, it.destination),
            "passenger": None if it.passenger == taxi.ABOARD else stops[it.passenger],
            "destination": stops[it.destination],
        }
        for it in states[:layers]
    ]
    return {
        "kinds": [["open"] * taxi.SIDE] * taxi.SIDE,
        "cells": [[it.row, it.column, state % layers] for state, it in enumerate(states)],
        "moves": taxi.MOVES,
        "wind": [],
        "terminal": [],
        "taxi": {"stops": taxi.STOPS, "fences": taxi.FENCES, "errands": errands},
    }


class _MethodData:
    """States and actions go by their indices. Only those that the page can show are named."""

    def __init__(self, labelled: LabelledRecording, which: int, grid: Any) -> None:
        self.labelled, self.which = labelled, which
        self.record, self.words = labelled.recording.records[which], words_for(labelled.problem)
        # Each state to show, with the positions of those of its actions that play a part.
        self.involved: dict[int, set[int]] = defaultdict(set)
        for state in range(len(grid["cells"])) if grid else ():
            self.involved[state] = set()
        self.actions: dict[int, str] = {}

    def everything(self) -> dict[str, Any]:
        labelled, record, method = self.labelled, self.record, self.record.method
        moments = [self._moment(at) for at in range(len(record.moments))]
        updates = list(map(self._update, record.updates))
        equation = method.equation
        if labelled.average or method.centring:
            equation = re.sub("R[₁₂₃]", r"(\g<0> − R̄)", equation)
        if labelled.average:
            equation = re.sub("γ[²ⁿ]? ?", "", equation)
        if labelled.costs:
            equation = equation.translate(_AS_COSTS).replace("max", "min")
        observed = () if record.space.tabular else record.moments
        return {
            "label": labelled.labels[self.which],
            "settings": labelled.settings[self.which],
            "equation": equation,
            "learnsQ": method.learns_q,
            "hasRatios": method.weighs_by_ratios,
            "plansInSweeps": method.plans_in_sweeps,
            "hasActor": method.learns_policy,
            "hasNetwork": method.get("network") is not None,
            "moments": moments,
            "policies": {
                at: self._leaves(at, it.policy) for at, it in enumerate(record.moments) if it.policy
            },
            "updates": updates,
            "rows": {state: self._final_row(state) for state in self.involved},
            "points": [[_short(x, 6) for x in it.observation[:2]] for it in observed],
            "states": {it: self.words.state(record.state_label(it)) for it in self.involved},
            "widths": {it: record.action_count(it) for it in self.involved},
            "actions": self.actions,
        }

    def _final_row(self, state: int) -> list[Any]:
        """A state's [action, estimate] pairs at the end. The page undoes changes from there."""
        pairs, estimates = self.record.space, self.record.estimates
        if estimates is None or not isinstance(pairs, Pairs):
            return []
        if not self.record.method.learns_q:
            return [[None, self._value(estimates[state])]]
        row, involved = estimates[pairs.of(state)], self.involved[state]
        unused = [at for at in np.argsort(-row, kind="stable").tolist() if at not in involved]
        positions = sorted([*involved, *unused[:_MOST_UNUSED]])
        return [[self._named(state, at), self._value(row[at])] for at in positions]

    def _moment(self, at: int) -> list[Any]:
        moment = self.record.moments[at]
        action = self._action(moment.state, moment.action)
        if moment.reward is None:
            return [moment.episode, moment.time, moment.state, action, None, moment.ending, ""]
        before = self.record.moments[at - 1]
        step = Step(
            *self.record.labels(before.state, before.action),
            self.labelled.signed(moment.reward),
            self.record.state_label(moment.state),
            moment.ending == "terminated",
        )
        reward, event = self._value(moment.reward), self.words.event(step)
        if moment.restarted:
            event = "That ended an episode. For the average, the next one's start follows at once."
        return [moment.episode, moment.time, moment.state, action, reward, moment.ending, event]

    def _update(self, update: Update) -> list[Any]:
        value, action = self._value, self._action
        changes = [
            [it.state, action(it.state, it.action), value(it.old), value(it.new)]
            for it in update.changes
        ]
        optional = {
            "scheduledAlpha": update.scheduled_alpha and _short(update.scheduled_alpha),
            "critic": update.critic and self._term(update.critic, 1.0),
            "policies": {at: self._leaves(at, pi) for at, pi in update.policies.items()},
            "average": update.average and [*map(value, update.average[:2]), update.average.eta],
            "addition": update.addition is not None and [value(update.addition)],
            "isDirect": update.direct,
            **self._traces(update),
        }
        return [
            *(update.moment, update.origin, update.table, update.state),
            action(update.state, update.action),
            [self._term(*term) for term in update.terms.items()],
            changes,
            [*map(value, (update.other, update.target, update.old, update.new))],
            _short(update.alpha),
            {name: it for name, it in optional.items() if it},
        ]

    def _term(self, source: Source, weight: float) -> list[Any]:
        term = [source.kind, _short(weight), self._value(source.value), source.moment]
        if source.state is None:
            return term
        return [*term, source.table, source.state, self._action(source.state, source.action)]

    def _leaves(self, moment: int, pi: list[float]) -> list[list[Any]]:
        """[action, probability] for the action that was taken, and the likeliest others."""
        state, taken = self.record.moments[moment].state, self.record.moments[moment].action
        shown = sorted(range(len(pi)), key=lambda at: (at != taken, -pi[at]))[:_MOST_LEAVES]
        return [[self._named(state, at), _short(pi[at])] for at in sorted(shown)]

    def _traces(self, update: Update) -> dict[str, Any]:
        if update.traces is None:
            return {}
        value = self._value
        rows = [
            [state, self._action(state, action), _short(z), _short(alpha), value(old), value(new)]
            for state, action, z, alpha, old, new in update.traces
        ]
        visit = update.visit and list(map(_short, update.visit))
        return {"traces": {"rows": rows, "error": value(update.trace_error), "visit": visit}}

    def _action(self, state: int, position: int | None) -> int | None:
        """An action's index, noting that it plays a part. An ending may offer none."""
        involved = self.involved[state]
        if position is None or position >= self.record.action_count(state):
            return None
        involved.add(position)
        return self._named(state, position)

    def _named(self, state: int, position: int) -> int:
        index = self.record.action_index(state, position)
        if index not in self.actions:
            self.actions[index] = self.words.action(self.record.space.actions[index])
        return index

    def _value(self, value: float) -> float | str:
        return _short(self.labelled.signed(value))


def _short(value: float, digits: int = 12) -> float | str:
    """Enough digits for the equations to add up, and text where JSON has no number."""
    if not math.isfinite(value):
        return json.dumps(float(value))
    rounded = float(f"{value:.{digits}g}")
    return int(rounded) if abs(rounded) < 1e9 and rounded.is_integer() else rounded
