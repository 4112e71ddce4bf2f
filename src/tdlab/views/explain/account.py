"""A recording in the user's own labels and units."""

import math
from functools import cached_property
from typing import Any

from tdlab.base.errors import counted
from tdlab.mdp.box import Box
from tdlab.mdp.labels import as_text
from tdlab.studies.settings import expand
from tdlab.views.explain.recording.recording import Recording
from tdlab.views.explain.recording.traced import pooled
from tdlab.views.explain.recording.updates import Update


class Account:
    """What the table, the terminal and the page all tell."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.problem, self.seed = recording.problem, recording.seed
        self.methods = [learning.setup.method for learning in recording.learnings]
        first = recording.learnings[0].setup
        self.gamma, self.costs = first.gamma, first.sign < 0
        moments = recording.moments
        self.steps = sum(moment.time > 0 for moment in moments)
        self.episodes = moments[-1].episode - moments[0].episode + 1  # the last may be unfinished

    @cached_property
    def labels(self) -> list[str]:
        """Each method's name, with the settings that tell it from the other."""
        first, *rest = (setting.label for setting in expand(self.methods, {}))
        return [first, *(f"{label} (second)" if label == first else label for label in rest)]

    @property
    def facts(self) -> str:
        first, last = (self.recording.moments[at].episode for at in (0, -1))
        span = f"episode {first:,}" if first == last else f"episodes {first:,} to {last:,}"
        steps = counted(self.steps, "step")
        return f"{steps} in {span}, gamma {self.gamma:.15g}, seed {self.seed}"

    @property
    def who_acts(self) -> str:
        if len(self.labels) == 1:
            return ""
        return "{} chooses every action, and {} learns from the same steps.".format(*self.labels)

    @property
    def notes(self) -> list[str]:
        notes = list(self.recording.notes)
        for label, learning in zip(self.labels, self.recording.learnings, strict=True):
            if not any(update.has_effect for update in learning.updates):
                did = "changed no estimate" if learning.updates else "made no update"
                notes.append(f"{label} {did} in these steps.")
        return notes

    def signed(self, value: float) -> float:
        """A reward or a value as the user counts it."""
        return (-value if self.costs else value) + 0.0

    def state(self, state: int) -> Any:
        space = self.recording.space
        if isinstance(space, Box):
            return self.recording.moments[state].observation
        return space.states[state]

    def action_index(self, state: int, place: int) -> int:
        space = self.recording.space
        return place if isinstance(space, Box) else int(space.action[space.first[state] + place])

    def pair(self, state: int, place: int | None) -> tuple[Any, Any]:
        """The labels of a state, and of the action in that place of its row."""
        if place is None:
            return self.state(state), None
        return self.state(state), self.recording.space.actions[self.action_index(state, place)]

    @cached_property
    def in_order(self) -> list[tuple[int, Update]]:
        """Every update in time order, with its method's number."""
        learnings = enumerate(self.recording.learnings)
        updates = [(which, update) for which, learning in learnings for update in learning.updates]
        return sorted(updates, key=lambda numbered: numbered[1].moment)

    @property
    def update_columns(self) -> list[str]:
        reward = "cost" if self.costs else "reward"
        return [
            *("method", "episode", "step", "time", "table", "state", "action"),
            *(f"{reward}s", f"{reward}_sum", "discount", "bootstrap", "other"),
            *("target", "td_error", "alpha", "old", "new", "changed"),
        ]

    def update_rows(self) -> list[tuple[Any, ...]]:
        return [self.update_row(*numbered) for numbered in self.in_order]

    def update_row(self, which: int, update: Update) -> tuple[Any, ...]:
        moments, signed = self.recording.moments, self.signed
        now = moments[update.moment]
        time = None if update.origin is None else moments[update.origin].time
        used = (it for it, weight in update.rewards.items() if weight and it.kind == "reward")
        discount, bootstrap = pooled(update.estimates) if update.estimates else (0.0, math.nan)
        return (
            *(self.labels[which], now.episode, now.time, time, update.table),
            *self.pair(update.state, update.action),
            tuple(signed(reward.value) for reward in used),
            *(signed(update.reward_sum), discount, signed(bootstrap), signed(update.other)),
            *(signed(update.target), signed(update.target - update.old), update.alpha),
            *(signed(update.old), signed(update.new), len(update.changes)),
        )


def state_text(state: Any, separator: str) -> str:
    """A label, or an observation's coordinates to a few digits."""
    parts = state if isinstance(state, tuple) else (state,)
    return separator.join(f"{it:.4g}" if isinstance(it, float) else as_text(it) for it in parts)
