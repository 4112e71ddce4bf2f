"""Keeps the step sizes that a rule's schedules gave during one step."""

from tdlab.methods.normalising import Normalising
from tdlab.methods.settings import Settings


class StepSizes:
    """The rule's `alpha` serves its values. Any other schedule serves its other tables."""

    def __init__(self, method: Settings) -> None:
        normalised = method.normalised_steps if isinstance(method, Normalising) else ()
        self.is_normalised = {name == "alpha" for name in normalised}
        self.latest: dict[bool, float] = {}  # by whether the schedule is `alpha`
        self.scale = 1.0  # by which the rule normalises them

    def clear(self) -> None:
        self.latest, self.scale = {}, 1.0

    def given(self, schedule: str, rate: float) -> None:
        self.latest[schedule.startswith("alpha")] = rate

    def of(self, table: str) -> float | None:
        """None if the rule has asked no schedule."""
        is_alpha = table.rstrip("0123456789") in ("Q", "V") or False not in self.latest
        if (rate := self.latest.get(is_alpha)) is None:
            return None
        return rate * self.scale if is_alpha in self.is_normalised else rate
