"""How long a run lasts."""

from dataclasses import dataclass

from tdlab.base.checks import whole_number
from tdlab.base.stored import stored

UNLIMITED = 2**62


@stored("Budget")
@dataclass(frozen=True)
class Budget:
    """A number of steps, of episodes, or whichever of both comes first."""

    steps: int | None = None
    episodes: int | None = None

    def __post_init__(self) -> None:
        for unit in "steps", "episodes":
            if getattr(self, unit) is not None:
                object.__setattr__(self, unit, whole_number(unit, getattr(self, unit)))

    def __bool__(self) -> bool:
        return self.length > 0

    @property
    def in_episodes(self) -> bool:
        return self.episodes is not None

    @property
    def length(self) -> int:
        """The size in the unit that measures progress: episodes if given, else steps."""
        return self.episodes or self.steps or 0
