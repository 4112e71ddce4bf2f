"""A limit on work that is the same on every machine."""

import math

from tdlab.base.checks import whole_number
from tdlab.base.errors import Error
from tdlab.base.stored import stored


@stored("WorkLimitError")
class WorkLimitError(Error):
    """Raised by `solve` and `evaluate` when the answer would take more than `max_work`.

    Work is counted in visits to outcomes, so a call fails at the same point on every machine.

    Examples
    --------
    >>> try:
    ...     tdlab.solve("cliff", max_work=100)
    ... except tdlab.WorkLimitError as error:
    ...     print(error)
    The exact answer needs more than 100 visits to outcomes. Raise max_work, or leave it out.
    """


class WorkMeter:
    """Counts work in visits to an outcome, each of which takes a few nanoseconds."""

    def __init__(self, limit: int | None = None) -> None:
        self.limit = math.inf if limit is None else whole_number("max_work", limit)
        self.spent = 0.0

    def spend(self, visits: float) -> None:
        """Call this before the work, so that too large a step is never begun."""
        self.spent += visits
        if self.spent > self.limit:
            raise WorkLimitError(
                f"The exact answer needs more than {self.limit:,} visits to outcomes. "
                "Raise max_work, or leave it out."
            )
