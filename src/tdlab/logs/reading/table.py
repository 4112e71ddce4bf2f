"""A `Log` from a table."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Flags, Floats, Indices, frozen
from tdlab.base.errors import Error
from tdlab.files import headers
from tdlab.files.table import InputTable
from tdlab.files.transitions import read_transitions
from tdlab.logs.log import Log
from tdlab.logs.reading import questions
from tdlab.logs.reading.binning import binned_states
from tdlab.logs.reading.episodes import Steps
from tdlab.logs.reading.order import row_order
from tdlab.logs.reading.resets import without_resets
from tdlab.mdp.bins import Bins
from tdlab.mdp.labels import Labels
from tdlab.mdp.starts import ROUNDING

_ROLES = (
    *("state", "action", "next_state", "reward", "cost", "terminated", "truncated"),
    *("episode", "step", "behaviour_probability"),
)
_LARGEST_REWARD = 1e100  # a variance squares it
_MANY_ROWS = 1_000
_RESETS = (
    "Where an episode was cut, the next state is the start of another, as an environment that "
    "resets by itself logs it. Those next states were not used."
)


def read_log(
    source: Any,
    terminal: Any = None,
    endings: bool | None = None,
    done_at_limit: bool | None = None,
    state_bins: Bins | None = None,
    **options: Any,
) -> Log:
    """`source` is a path or a DataFrame. The other arguments are as for `fit`."""
    endings = None if endings is None else checks.flag("endings", endings)
    done_at_limit = None if done_at_limit is None else checks.flag("done_at_limit", done_at_limit)
    known = endings is not None or terminal is not None
    table, costs = read_transitions(source, _ROLES, ("state",), options, endings_known=known)
    _check_columns(table)
    role = "cost" if costs else "reward"
    reward, (actions, action) = table.numbers(role, blanks=True), _actions(table)
    episodes = _episodes(table)
    steps = _steps(table, action, reward, episodes, state_bins)
    reward = _checked_rewards(steps, role, reward[steps.rows])
    questions.ask_about_unused_columns(steps, [it for it in options if options[it] is not None])
    if episodes:
        questions.refuse_disorder(steps, episodes[1])
    logged = _with_endings(steps, terminal, endings, done_at_limit)
    steps = without_resets(logged) if "next_state" in table else logged

    censored = (steps.next_state < 0) & ~steps.terminated & ~steps.unused
    if (steps.unused | censored).all():
        raise Error(f"{table.name} has no row with both a state to act in and a known result.")
    next_state = np.where(steps.next_state < 0, steps.state, steps.next_state)
    next_state[censored] = len(steps.states)
    chance = _probabilities(steps)
    labels = [steps.states, actions, *(episodes or ())[:1]]
    log = Log(
        name=Path(source).name if isinstance(source, str | os.PathLike) else "table",
        states=steps.states,
        actions=actions,
        state=steps.state,
        action=steps.action,
        reward=frozen(np.ascontiguousarray(0 - reward if costs else reward)),
        next_state=next_state,
        terminated=steps.terminated,
        over=steps.over(),
        probability=chance,
        starts=steps.state[steps.begins() & ~steps.unused],
        costs=costs,
        has_placeholder=bool(censored.any()),
        notes=(
            *_notes(steps, censored & (not known), chance),
            *_lookalikes(labels),
            *[_RESETS] * (steps is not logged),
        ),
    )
    return log.only(~steps.unused) if steps.unused.any() else log


def _check_columns(table: InputTable) -> None:
    if "action" not in table and table.unused:  # with nothing else there, it is a reward process
        table.require("action")
    if not any(role in table for role in ("episode", "terminated", "truncated")):
        table.require("next_state")
    for header in table.unused:
        if headers.key(header) in headers.spellings("probability") and "next_state" in table:
            raise Error(
                f"{table.name} has the column {header!r}, as a model does. For one, use `solve`. "
                f"If it is the chance of the action, {headers.option('behaviour_probability')}."
            )
        if "next_state" not in table and headers.key(header).startswith("next"):
            table.require("next_state")


def _actions(table: InputTable) -> tuple[Labels, Indices]:
    if "action" not in table:
        return Labels(("step",), "action"), np.zeros(len(table), np.int32)
    actions, (action,) = table.labels("action", "action")
    questions.refuse_measurements(table, actions)
    return actions, action


def _episodes(table: InputTable) -> tuple[Labels, Indices] | None:
    if "episode" not in table:
        return None
    ids, (episode,) = table.labels("episode", "episode")
    table.refuse_blanks("episode", episode < 0)
    return ids, episode


def _steps(
    table: InputTable,
    action: Indices,
    reward: Floats,
    episodes: tuple[Labels, Indices] | None,
    bins: Bins | None,
) -> Steps:
    roles = ("state", "next_state") if "next_state" in table else ("state",)
    states, shown = binned_states(table, roles, bins) if bins else table.labels("state", *roles)
    table.refuse_blanks("state", shown[0] < 0)
    questions.refuse_measurements(table, states)
    # A row with a state alone shows where an episode stopped.
    final = np.isnan(reward)
    final = (action < 0) & (final | (reward == 0)) if "action" in table else final
    if len(shown) > 1:
        final &= shown[1] < 0
    table.refuse_blanks("action", (action < 0) & ~final)
    order = row_order(table, episodes)
    steps = Steps.of(table, states, shown, action, order)
    return steps.without_final_rows(final[order.rows], order.last) if final.any() else steps


def _with_endings(
    steps: Steps, terminal: Any, endings: bool | None, done_at_limit: bool | None
) -> Steps:
    table = steps.table
    if "next_state" in table and not endings:
        blank = (steps.next_state < 0) & ~steps.terminated & ~steps.truncated
        for step in np.flatnonzero(blank)[:1]:
            raise steps.error(step, "the next_state is blank")
    if "terminated" not in table:
        if done_at_limit is not None:
            raise Error(
                f"{table.name} has no column that flags endings, so --done-at-limit "
                "(done_at_limit=) has no effect. Leave it out."
            )
        if endings is None and terminal is None:
            questions.ask_about_endings(steps)
    elif done_at_limit is None:
        questions.ask_about_time_limit(steps)
    elif done_at_limit:
        steps = steps.without_endings_at_cuts()
    if terminal is not None:
        steps = steps.ending_in(terminal)
    return steps.ending_where_never_left() if endings else steps


def _checked_rewards(steps: Steps, role: str, reward: Floats) -> Floats:
    if not max(reward.max(), -reward.min()) <= _LARGEST_REWARD:  # also if there is a NaN
        at = int(np.abs(reward).argmax())
        size = f"{reward[at]:g}; the limit is {_LARGEST_REWARD:g}"
        raise steps.error(at, f"the {role} is {'blank or NaN' if np.isnan(reward[at]) else size}")
    return reward


def _probabilities(steps: Steps) -> Floats | None:
    """None unless every step has one."""
    if "behaviour_probability" not in steps.table:
        return None
    chance = steps.table.numbers("behaviour_probability", blanks=True)[steps.rows]
    for at in np.flatnonzero((chance <= 0) | (chance > 1 + ROUNDING))[:1]:
        fault = f"the behaviour_probability is {chance[at]:g}, not above 0 and at most 1"
        raise steps.error(at, fault)
    return None if np.isnan(chance).any() else chance


def _notes(steps: Steps, maybe_endings: Flags, chance: Floats | None) -> Iterator[str]:
    table = steps.table
    if (breaks := steps.unexplained_breaks()) > max(len(table) / 4, 10):
        yield (
            f"{breaks / len(table):.0%} of the rows do not lead to the state of the next row. If "
            "they are out of order, the start and any multi-step return are wrong: sort them by "
            "time, or add columns for the episode and the step."
        )
    if "terminated" not in table and (maybe_endings & steps.last & ~steps.truncated).any():
        yield (
            "No row is flagged as an ending, so each episode is taken to be cut short at its last "
            "row. If episodes end there, add --endings (endings=True)."
        )
    if len(table) >= _MANY_ROWS and len(steps.states) > len(table) / 1.5:
        yield (
            f"{len(table):,} rows have {len(steps.states):,} states, so few states repeat. If the "
            "state includes a measurement or an id, put it into bins (--state-bins) or drop it."
        )
    if chance is None and "behaviour_probability" in table:
        yield "The behaviour_probability is blank in some rows, so none of it is used."
    if table.unused:
        yield f"Columns not used: {', '.join(f'{name!r:.40}' for name in table.unused[:10])}."


def _lookalikes(all_labels: list[Labels]) -> Iterator[str]:
    """A model's probabilities give a mistyped label away, but nothing in a log does."""
    for labels in all_labels:
        if alike := labels.lookalikes():
            yield (
                f"{alike[0]!r:.40} and {alike[1]!r:.40} are counted as different {labels.noun}s. "
                "If they are the same, spell them alike."
            )
