"""Runs a task through an environment's own `step`."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from tdlab.base import checks
from tdlab.base.budget import UNLIMITED
from tdlab.base.errors import Error
from tdlab.methods.setup import Setup
from tdlab.parts.randomness import AGENT, WORLD, Random
from tdlab.problems.environment import Environment
from tdlab.training.driver import Advance, Driver
from tdlab.training.learner import Observer
from tdlab.training.masks import masks_for, with_masks
from tdlab.training.stepper import Stepper
from tdlab.training.task import Task

_LATE_MASK = (
    "The environment gave an action mask, but its first reset gave none. "
    'Return info["action_mask"] from every reset and every step.'
)


class SteppedDriver(Driver):
    """Calls the environment from Python, and passes each transition to the compiled learner."""

    path = "step"
    seeded = False

    def __init__(
        self, task: Task, setup: Setup, seed: int, log: Observer, *, obey_masks: bool = True
    ) -> None:
        assert isinstance(task.problem, Environment)
        self.env: Any = task.problem.env
        # Only a reset tells whether there are masks. It is kept, to begin the first episode.
        with task.problem.in_use():
            observation, info = self._reset(_env_seed(seed))
        self._opening: dict[int | None, Any] = {_env_seed(seed): (observation, info)}  # by its seed
        masked = obey_masks and task.problem.mask_reader().is_masked(observation, info)
        super().__init__(task, with_masks(setup) if masked else setup, seed, log)
        self.root = self.learner
        self.learner.rule.random.seed(seed, AGENT)
        self.masks = masks_for(self.setup, self.learner.rule) if masked else None
        self.limits = task.episode_limit()

    @property
    def problem(self) -> Environment:
        assert isinstance(self.task.problem, Environment)
        return self.task.problem

    def in_use(self) -> AbstractContextManager[object]:
        return self.problem.in_use()

    def paused(self) -> AbstractContextManager[object]:
        return self.problem.paused() if self.learner.steps_left() else nullcontext()

    def engage(self, **how: bool) -> Advance:
        stepper, learner = Stepper(self.learner, self.setup.space, **how), self.learner
        diverged = stepper.machine.method("diverged")
        walk = self._walk(stepper, None if self.seeded else _env_seed(self.seed, learner.steps()))
        self.seeded = True  # engaged again, it goes on with the same stream
        next(walk)

        def advance(steps: int, check: bool, episode: int = UNLIMITED) -> bool:
            try:
                episodes = min(learner.last_episode, episode) - learner.episodes
                walk.send((min(steps, learner.steps_left()), episodes))
            finally:
                stepper.machine.sync()
            return (check or learner.steps_left() == 0) and diverged(())

        return advance

    def _walk(self, stepper: Stepper, env_seed: int | None) -> Any:
        """A generator that is sent how many steps and episodes it may take before it pauses."""
        env_step, learn = self.env.step, stepper.step
        encode, actions = stepper.encode, stepper.actions
        masks, offered, over = self.masks, list(range(len(actions))), True
        reader = self.problem.mask_reader()
        length, limit = 0, self.limits.steps
        while True:
            steps, episodes = yield
            for _ in range(steps):
                if over:
                    observation, info = self._opening.pop(env_seed, None) or self._reset(env_seed)
                    state, env_seed = encode(observation), None
                    if masks:
                        offered = masks.see(state, reader.read(observation, info))
                    elif info and reader.binds(observation, info):
                        raise Error(_LATE_MASK)
                    choice = stepper.begin((state,))
                outcome = env_step(actions[offered[choice]])
                try:
                    observation, reward, terminated, truncated, info = outcome
                except (TypeError, ValueError):
                    raise Error(
                        "An environment's step must return (observation, reward, terminated, "
                        f"truncated, info), not {outcome!r:.80}."
                    ) from None
                state, length = encode(observation), length + 1
                truncated = truncated or length == limit
                if masks and not terminated:
                    offered = masks.see(state, reader.read(observation, info))
                elif info and not terminated and reader.binds(observation, info):
                    raise Error(_LATE_MASK)
                try:
                    choice = learn((reward, state, terminated, truncated))
                except TypeError:
                    checks.number("The environment's reward", reward)
                    raise
                if over := terminated or truncated:
                    length, limit = 0, self.limits.after(length, terminated)
                    if (episodes := episodes - 1) == 0:
                        break

    def _reset(self, seed: int | None) -> tuple[Any, dict[str, Any]]:
        try:
            result = self.env.reset(seed=seed)
        except TypeError as failure:
            if "unexpected keyword argument" not in str(failure):
                raise
            raise Error(
                f"{failure}. Define it as reset(self, *, seed=None, options=None), and begin it "
                "with super().reset(seed=seed)."
            ) from None
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise Error(
                f"An environment's reset must return (observation, info), not {result!r:.80}."
            )
        return result


def _env_seed(seed: int, steps_taken: int = 0) -> int:
    """Gymnasium's stream for seed k is NumPy's, so it gets a seed of its own."""
    random = Random()
    random.seed(seed, WORLD + (steps_taken << 8))
    return random.below(2**31)
