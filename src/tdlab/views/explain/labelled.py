"""A recording in the user's own labels and units."""

import math
from functools import cached_property
from typing import Any

from tdlab.base.errors import counted
from tdlab.methods.method import Method
from tdlab.studies.settings import expand
from tdlab.views.explain.recording.traced import pooled
from tdlab.views.explain.recording.updates import MethodRecord, Moment, Recording, Update
from tdlab.views.settings import all_settings


class LabelledRecording:
    """What the table, the terminal and the page have in common."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.problem, self.seed = recording.problem, recording.seed
        self.gamma, self.average, self.costs = recording.gamma, recording.average, recording.costs
        self.methods: list[Method] = [record.method for record in recording.records]
        self.steps, self.episodes = recording.records[0].steps, _episodes(recording.records[0])
        self.experience = "shared" if recording.shared else "own"

    @cached_property
    def labels(self) -> list[str]:
        """Each method's name, with the settings that tell it from a namesake."""
        if len({method.name for method in self.methods}) == len(self.methods):
            return [method.name for method in self.methods]
        first, *rest = (setting.label for setting in expand(self.methods, {}))
        return [first, *(f"{label} (second)" if label == first else label for label in rest)]

    @cached_property
    def settings(self) -> list[dict[str, str]]:
        """Every setting of each method that has an effect, defaults included."""
        records = self.recording.records
        settings = [all_settings(record.method) for record in records]
        if self.recording.shared and "policy" in settings[1] and "policy" not in settings[0]:
            settings[1]["policy"] = f"that of {self.labels[0]}"
        return settings

    @property
    def facts(self) -> str:
        lengths = [_length(record) for record in self.recording.records]
        if len(set(lengths)) > 1:
            lengths = [f"{it} for {label}" for it, label in zip(lengths, self.labels, strict=True)]
        objective = "for the long-run average" if self.average else f"gamma {self.gamma:.15g}"
        return f"{' and '.join(dict.fromkeys(lengths))}, {objective}, seed {self.seed}"

    @property
    def who_acts(self) -> str:
        """Which experience is on view, if there are two methods."""
        if len(self.labels) == 1:
            return ""
        if self.recording.shared:
            first, second = self.labels
            return (
                f"Shared experience: {first} chooses every action, and {second} learns from the "
                "same steps."
            )
        return f"Each method acts for itself, from the same seed.{self._common_start()}"

    @property
    def notes(self) -> list[str]:
        """What to know before reading the updates, such as that the recording stopped early."""
        records = self.recording.records
        notes = list(dict.fromkeys(record.note for record in records))
        if len(notes) > 1:
            notes = [it and f"{label}: {it}" for label, it in zip(self.labels, notes, strict=True)]
        for label, record in zip(self.labels, records, strict=True):
            if not any(update.has_effect for update in record.updates):
                did = "changed no estimate" if record.updates else "made no update"
                notes.append(f"{label} {did} in these steps.")
            if record.method.restarts:
                notes.append(
                    f"{label} restarts from states that it has seen. Each stretch between two "
                    "restarts is numbered as an episode here."
                )
            if record.method.centring and not self.average:
                notes.append(f"The estimates of {label} are centred: add R̄ / (1 − γ) for values.")
            if record.space.tabular and record.estimates is None:
                notes.append(
                    f"Each update of {label} moves too many estimates to follow, so only the "
                    "updated one is shown."
                )
        return list(filter(None, notes))

    def signed(self, value: float) -> float:
        """A reward or a value as the user counts it."""
        return (-value if self.costs else value) + 0.0

    @cached_property
    def in_order(self) -> list[tuple[int, Update]]:
        """Every update, with its method's index, by episode and then by step."""
        records = self.recording.records

        def when(numbered: tuple[int, Update]) -> tuple[int, int]:
            moment = records[numbered[0]].moments[numbered[1].moment]
            return moment.episode, moment.time

        return sorted(((at, it) for at, own in enumerate(records) for it in own.updates), key=when)

    @property
    def update_columns(self) -> list[str]:
        reward = "cost" if self.costs else "reward"
        return [
            *("method", "episode", "step", "time", "table", "state", "action"),
            *(f"{reward}s", f"{reward}_sum", *["average"] * self._is_centred),
            *("discount", "bootstrap", "other"),
            *("target", "td_error", "alpha", "old", "new", "changed"),
        ]

    def update_rows(self) -> list[tuple[Any, ...]]:
        return [self.update_row(*numbered) for numbered in self.in_order]

    def update_row(self, which: int, update: Update) -> tuple[Any, ...]:
        record, signed = self.recording.records[which], self.signed
        now = record.moments[update.moment]
        time = None if update.origin is None else record.moments[update.origin].time
        used = (it for it, weight in update.rewards.items() if weight and it.kind == "reward")
        discount, bootstrap = pooled(update.estimates) if update.estimates else (0.0, math.nan)
        return (
            *(self.labels[which], now.episode, now.time, time, update.table),
            *record.labels(update.state, update.action),
            tuple(signed(reward.value) for reward in used),
            *(signed(update.reward_sum), *[signed(update.average_sum)] * self._is_centred),
            *(discount, signed(bootstrap), signed(update.other)),
            *(signed(update.target), signed(update.error), update.alpha),
            *(signed(update.old), signed(update.new), len(update.changes)),
        )

    @cached_property
    def _is_centred(self) -> bool:
        return self.average or any(method.centring for method in self.methods)

    def _common_start(self) -> str:
        """How long two methods that act for themselves happen to take the same steps."""
        first, second = (record.moments for record in self.recording.records)
        for at, pair in enumerate(zip(first, second, strict=False)):
            if _arrival(pair[0]) != _arrival(pair[1]) or _came_by(first, at) != _came_by(
                second, at
            ):
                when = f"episode {pair[0].episode:,}, step {max(pair[0].time, 1):,}"
                return f" They take the same steps until {when}." if at > 2 else ""
        return " Here they take the same steps."


def _arrival(moment: Moment) -> tuple[Any, ...]:
    return moment.episode, moment.time, moment.state, moment.observation, moment.reward


def _came_by(moments: list[Moment], at: int) -> int | None:
    return moments[at - 1].action if moments[at].time else None


def _episodes(record: MethodRecord) -> int:
    """The last of them may be unfinished."""
    return record.moments[-1].episode - record.moments[0].episode + 1


def _length(record: MethodRecord) -> str:
    first, last = (record.moments[at].episode for at in (0, -1))
    span = f"episode {first:,}" if first == last else f"episodes {first:,} to {last:,}"
    return f"{counted(record.steps, 'step')} in {span}"
