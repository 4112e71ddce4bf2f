"""`Agent`: any method, inside a loop of the user's own."""

from copy import deepcopy
from typing import Any

from tdlab.base import checks
from tdlab.base.arrays import Floats
from tdlab.base.budget import UNLIMITED, Budget
from tdlab.base.errors import Error
from tdlab.mdp.model import DEFAULT_GAMMA
from tdlab.methods.setup import Setup
from tdlab.parts.randomness import AGENT
from tdlab.problems.gymnasium.spaces import learning_space
from tdlab.training.failures import FAILURES, divergence, explained
from tdlab.training.learned import Learned
from tdlab.training.learner import Learner, Observer
from tdlab.training.masks import Masks, with_masks
from tdlab.training.stepper import Stepper
from tdlab.training.task import as_method, check_coverage, make_learner, make_setup


class Agent:
    """Call `begin` at the start of each episode, and `step` after each action.

    `steps` or `episodes` is the length that schedules span; the agent itself never stops.
    With `compiled=False` the rule runs as plain Python, where a debugger can follow it.
    """

    def __init__(
        self,
        method: Any,
        observation_space: Any,
        action_space: Any,
        *,
        gamma: float | None = None,
        seed: int = 0,
        steps: int | None = None,
        episodes: int | None = None,
        compiled: bool = True,
    ) -> None:
        space = learning_space(observation_space, action_space)
        gamma = checks.discount(gamma, DEFAULT_GAMMA)
        setup = make_setup(as_method(method, space), space, gamma, Budget(steps, episodes), {})
        check_coverage(setup)
        self._seed, self._compiled = checks.seed(seed), compiled
        self._stepper: Stepper | None = None
        self._masks: Masks | None = None
        self._step: Any = self._refuse_step
        self._build(setup)

    def begin(self, observation: Any, mask: Any = None) -> Any:
        """The first action of an episode. `mask` has a 1 for each action that is allowed."""
        stepper = self._stepper or self._start(masked=mask is not None)
        state = stepper.encode(observation)
        offered = self._see(state, mask, False)
        try:
            choice = stepper.begin((state,))
        except FAILURES as failure:
            raise explained(failure, self._setup, self._learner.rule) from None
        self._step = stepper.step
        return stepper.actions[offered[choice] if offered else choice]

    def step(
        self,
        reward: float,
        observation: Any,
        terminated: bool,
        truncated: bool = False,
        mask: Any = None,
    ) -> Any:
        """Learn from what the last action led to. Return the next one, or None at the end."""
        if truncated and isinstance(truncated, dict):
            raise Error("truncated must be True or False, not the environment's info.")
        state = self._encode(observation)
        unmasked = mask is None and self._masks is None
        offered = None if unmasked else self._see(state, mask, terminated)
        try:
            choice = self._step((reward, state, terminated, truncated))
        except FAILURES as failure:
            raise explained(failure, self._setup, self._learner.rule) from None
        except (TypeError, ValueError):
            if self._compiled:
                checks.number("The reward", reward)
            raise
        if terminated or truncated:
            self._step = self._refuse_step
            return None
        return self._actions[offered[choice] if offered else choice]

    @property
    def q(self) -> Floats | None:
        """A copy of the action values, as q[state, action]."""
        return self._learned().q

    @property
    def values(self) -> Floats | None:
        return self._learned().values

    @property
    def policy(self) -> Any:
        """The greedy policy as it is now."""
        return self._learned().policy

    def __repr__(self) -> str:
        learner = self._synced()
        counts = f"{learner.steps():,} steps, {learner.episodes:,} episodes"
        return f"<Agent of {self._setup.method!r} at gamma {self._setup.gamma:g}: {counts}>"

    def __getstate__(self) -> dict[str, Any]:
        """All but the compiled entry points, which hold this process's addresses."""
        self._synced()
        started, under_way = self._stepper is not None, self._step is not self._refuse_step
        unbound = {"_stepper": None, "_step": self._refuse_step, "_encode": self._refuse_step}
        return vars(self) | unbound | {"stage": (started, under_way)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        started, under_way = state.pop("stage")
        vars(self).update(state)
        if started:
            stepper = self._engage()
            self._step = stepper.step if under_way else self._refuse_step

    def __copy__(self) -> "Agent":
        return deepcopy(self)  # two agents cannot share one learner

    def _synced(self) -> Learner:
        if self._stepper is not None:
            self._stepper.machine.sync()
        return self._learner

    def _build(self, setup: Setup) -> None:
        self._setup, self._learner = setup, make_learner(setup, Observer())
        self._learner.allow(Budget(), UNLIMITED)
        self._learner.rule.random.seed(self._seed, AGENT)
        self._encode: Any = self._refuse_step

    def _start(self, *, masked: bool) -> Stepper:
        if masked:
            self._build(with_masks(self._setup))
            self._masks = Masks(self._setup, self._learner.rule)
        return self._engage()

    def _engage(self) -> Stepper:
        self._stepper = Stepper(self._learner, self._setup.space, compiled=self._compiled)
        self._encode, self._actions = self._stepper.encode, self._stepper.actions
        return self._stepper

    def _see(self, state: int, mask: Any, ending: bool) -> list[int] | None:
        if mask is not None and self._masks is None:
            raise Error("To use action masks, give one from the very first call of begin.")
        return self._masks.see(state, mask, ending=ending) if self._masks else None

    def _learned(self) -> Learned:
        rule = self._synced().rule
        if self._stepper is not None and self._stepper.machine.method("diverged")(()):
            raise divergence(self._setup, rule)
        space = self._masks.seen_pairs() if self._masks else self._setup.space
        return Learned(rule, self._setup, space)

    @staticmethod
    def _refuse_step(_: object) -> None:
        raise Error("No episode is under way. Call begin(observation) first.")
