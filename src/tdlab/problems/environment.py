"""A problem without a model, which runs through its own `step`."""

import pickle
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from tdlab.base.errors import Error
from tdlab.mdp.model import DEFAULT_GAMMA

if TYPE_CHECKING:
    from gymnasium import Env, Space

    from tdlab.problems.gymnasium.masks import MaskReader


@dataclass(frozen=True, eq=False, repr=False)
class Environment:
    """A Gymnasium environment whose dynamics tdlab cannot know."""

    name: str
    env: "Env[Any, Any]"  # it truncates at the time limit by itself
    reason: str  # why there is no model, such as "it has no transition table"
    time_limit: int | None = None
    gamma: float = DEFAULT_GAMMA

    @property
    def observation_space(self) -> "Space[Any]":
        return self.env.observation_space

    @property
    def action_space(self) -> "Space[Any]":
        return self.env.action_space

    def mask_reader(self) -> "MaskReader":
        from tdlab.problems.gymnasium.masks import MaskReader

        return MaskReader(self.env)

    def fresh(self) -> "Environment":
        """The same problem around an independent copy of `env`, for a run of its own."""
        import cloudpickle

        try:
            return replace(self, env=pickle.loads(cloudpickle.dumps(self.env)))
        except (TypeError, ValueError, RuntimeError, pickle.PickleError) as error:
            raise Error(
                f"Each run needs its own copy of {self.name}, which cannot be copied: {error}. "
                "Derive its class from gymnasium.utils.EzPickle, so that copies are made afresh."
            ) from error

    def __repr__(self) -> str:
        return f"<Environment {self.name}: runs through its own step, since {self.reason}>"
