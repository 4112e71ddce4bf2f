"""For methods whose default step sizes must suit a scale that only the run can tell."""

from dataclasses import replace
from functools import partial
from typing import ClassVar, Self

from tdlab.base.budget import Budget
from tdlab.base.checks import flag
from tdlab.methods.method import Method
from tdlab.methods.settings import Defaults, setting

normalise_setting = partial(setting, None, flag)


class Normalising(Method):
    """Its `normalise` setting is switched on when all the step sizes that it acts on are left out.

    So a step size that the user gives means just what it does in the book.
    """

    normalised_steps: ClassVar[tuple[str, ...]] = ("alpha",)

    def gaps(self) -> list[str]:
        steps = dict.fromkeys(("alpha", *self.normalised_steps))
        return [name for name in steps if self.get(name) is None]

    def completed(self, defaults: Defaults, budget: Budget) -> Self:
        method = super().completed(defaults, budget)
        if self.get("normalise") is None and set(self.normalised_steps) <= set(self.gaps()):
            return replace(method, normalise=True)  # type: ignore[call-arg]
        return method
