"""A problem without a model, which runs through its own `step`.

Gymnasium is slow to import, so this file imports it only inside methods.
"""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.mdp.bins import Bins
from tdlab.mdp.settings import DEFAULT_GAMMA

if TYPE_CHECKING:
    from gymnasium import Env, Space

    from tdlab.problems.gymnasium.masks import MaskReader

HAS_OWN_TABLE = "its own step may not follow its table"

_PAUSED: list[int] = []  # the ids of the environments that a paused run will go on with


class Closer:
    """Closes an environment once: when asked, when no problem holds it any more, or at exit."""

    def __init__(self, env: "Env[Any, Any]") -> None:
        self.close = weakref.finalize(self, env.close)


@stored("Environment")
@dataclass(frozen=True, eq=False, repr=False)
class Environment:
    """A Gymnasium environment of which tdlab has no model, as `load` returns it.

    It is a context manager that calls `close`.

    Attributes
    ----------
    name : str
        Its id, or the name of its class.
    env : gymnasium.Env
        The environment, which truncates episodes at the time limit by itself.
    reason : str
        Why there is no model, such as "it has no transition table".
    time_limit : int or None
        The shortest limit among its wrappers.
    gamma : float
        The discount that is used when none is given.
    state_bins : Bins or None
        The bins in which a learner sees the observations.

    Examples
    --------
    >>> with tdlab.load("Acrobot-v1") as problem:
    ...     problem.reason, problem.time_limit
    ('it has no transition table', 500)
    """

    name: str
    env: "Env[Any, Any]"
    reason: str
    time_limit: int | None = None
    gamma: float = DEFAULT_GAMMA
    closer: Closer | None = None  # None if the environment is the user's own
    disposable: bool = False  # a copy for a single run, which nothing will be resumed on
    state_bins: Bins | None = None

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
        """The same problem around an independent copy of `env`. Close it after use."""
        from tdlab.problems.gymnasium.copying import copied

        with self._copying():
            env = copied(self.env)
        return replace(self, env=env, closer=Closer(env), disposable=True)

    def close(self) -> None:
        """Close `env` if tdlab made or copied it. An environment that the user made stays open."""
        if self.closer:
            self.closer.close()

    def release(self) -> "Env[Any, Any]":
        """Return `env`, which from now on is the caller's to close."""
        if self.closer:
            self.closer.close.detach()
        return self.env

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Surrounds all stepping by tdlab, so that what it changes does not make a new problem."""
        from tdlab.problems.gymnasium.identifying import keeping_identity

        if self.disposable:
            yield
        else:
            with keeping_identity(self.env):
                yield

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Surrounds a user's code that is called while a run is in the middle of an episode."""
        _PAUSED.append(key := id(self.env.unwrapped))
        try:
            yield
        finally:
            _PAUSED.remove(key)

    def for_testing(self) -> AbstractContextManager["Environment"]:
        """This problem; or a copy of it, if stepping it would disturb a run that has paused."""
        return self.fresh() if id(self.env.unwrapped) in _PAUSED else nullcontext(self)

    def __identity__(self) -> Any:
        from tdlab.problems.gymnasium.identifying import identity_of

        own = identity_of(self.env) or self.env  # the second shows why it is unknown
        return own if self.state_bins is None else (own, self.state_bins)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __copy__(self) -> Self:
        return replace(self)  # unlike a pickled copy, it shares `env` and must not claim it

    def __repr__(self) -> str:
        return f"<Environment {self.name}: runs through its own step, since {self.reason}>"

    def _stored_fields(self) -> dict[str, Any]:
        from tdlab.problems.gymnasium.copying import lost_attributes

        with self._copying():
            attributes = lost_attributes(self.env)
        names = "name", "env", "reason", "time_limit", "gamma", "state_bins"
        return {name: getattr(self, name) for name in names} | {"attributes": attributes}

    @classmethod
    def _from_stored(
        cls,
        name: str,
        env: "Env[Any, Any]",
        reason: str,
        time_limit: int | None,
        gamma: float,
        attributes: Sequence[Any] = (),
        state_bins: Bins | None = None,
    ) -> Self:
        from tdlab.problems.gymnasium.copying import restore

        restore(list(attributes))
        return cls(name, env, reason, time_limit, gamma, Closer(env), state_bins=state_bins)

    @contextmanager
    def _copying(self) -> Iterator[None]:
        from tdlab.problems.gymnasium.copying import PICKLING_ERRORS

        try:
            yield
        except PICKLING_ERRORS as error:
            raise Error(
                f"Each run needs its own copy of {self.name}, which cannot be copied: {error}. "
                "Derive its class from gymnasium.utils.EzPickle, so that copies are made afresh."
            ) from error
