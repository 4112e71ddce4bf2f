"""The two ways to run a task: in the compiled loop, or through an environment's own `step`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from tdlab.base import checks
from tdlab.base.budget import UNLIMITED
from tdlab.base.errors import DivergenceError, Error
from tdlab.jit.machine import Machine
from tdlab.jit.part import Part
from tdlab.mdp.model import Model
from tdlab.mdp.pairs import Pairs
from tdlab.methods.setup import Setup
from tdlab.parts.exploration import Watched
from tdlab.parts.randomness import AGENT, WORLD, Random
from tdlab.parts.tiles import Box
from tdlab.problems.environment import Environment
from tdlab.training.experience import Tape
from tdlab.training.failures import FAILURES, explained
from tdlab.training.learner import Learner, Observer
from tdlab.training.loop import Loop
from tdlab.training.pacing import chunks
from tdlab.training.stepper import Masks, Stepper, with_masks
from tdlab.training.task import Task, make_learner
from tdlab.training.worlds import ModelWorld, World, simulated_world

_MOST_RERUN_STEPS = 50_000


class Driver:
    """One run's state. `root` holds all of it, and is up to date between calls of `advance`."""

    path: str
    root: Part
    learner: Learner
    masks: Masks | None = None
    first_chunk = 16  # steps

    def __init__(self, task: Task, setup: Setup, seed: int, log: Observer) -> None:
        self.task, self.setup, self.seed = task, setup, seed
        self.learner = make_learner(setup, log, task.endless)
        if isinstance(self.learner.rule.policy, Watched):
            self.learner.tape = Tape.suited_to(setup.space, self.learner.rule.policy)

    @property
    def space(self) -> Pairs | Box:
        return self.setup.space if self.masks is None else self.masks.seen_pairs()

    def engage(self, **how: bool) -> Callable[[int, bool], bool]:
        """A function that takes up to so many steps and, if asked to check, reports divergence."""
        raise NotImplementedError

    def advancing(self, most: int = UNLIMITED, **how: bool) -> Iterator[None]:
        """Compile now. Then spend the budget, in short chunks of at `most` so many steps."""
        advance, sizes = self.engage(**how), chunks(most, self.first_chunk)

        def spend() -> Iterator[None]:
            with self.explaining():
                while self.learner.steps_left():
                    if advance(*next(sizes)):
                        raise DivergenceError
                    yield

        return spend()

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns a failure inside the rule into an error that a user can act on."""
        try:
            yield
        except FAILURES as failure:
            raise explained(failure, self.setup, self.learner.rule, self._rerun) from None

    def _rerun(self) -> None:
        """Repeat the start of the run as plain Python."""
        again = make_driver(self.task, self.seed, Observer())
        again.engage(compiled=False)(_MOST_RERUN_STEPS, False)


def make_driver(task: Task, seed: int, log: Observer, *, taped: bool = False) -> Driver:
    setup = replace(task.setup, wrap=Watched) if taped else task.setup
    driver = SteppedDriver if isinstance(task.problem, Environment) else CompiledDriver
    return driver(task, setup, seed, log)


def make_world(task: Task) -> World:
    problem, limit = task.problem, task.setup.longest_episode
    assert not isinstance(problem, Environment)
    if not isinstance(problem, Model):
        return simulated_world(problem, limit)
    return ModelWorld(
        problem, problem.live.astype(float) if task.starts_anywhere else problem.start, limit
    )


class CompiledDriver(Driver):
    path = "compiled"

    def __init__(self, task: Task, setup: Setup, seed: int, log: Observer) -> None:
        super().__init__(task, setup, seed, log)
        self.root = Loop(self.learner, make_world(task), seed)

    def engage(self, **how: bool) -> Callable[[int, bool], bool]:
        machine = Machine(self.root, **how)
        run = machine.method("run", int, bool, long=True)

        def advance(steps: int, check: bool) -> bool:
            try:
                return bool(run((steps, check)))
            finally:
                machine.sync()

        return advance


class SteppedDriver(Driver):
    path = "step"
    first_chunk = 1  # a step may take any time
    seeded = False

    def __init__(self, task: Task, setup: Setup, seed: int, log: Observer) -> None:
        assert isinstance(task.problem, Environment)
        self.env: Any = task.problem.env
        # Only a reset tells whether there are masks. It is kept, to begin the first episode.
        observation, info = self._reset(_env_seed(seed))
        self._opening: dict[int | None, Any] = {_env_seed(seed): (observation, info)}  # by its seed
        masked = "action_mask" in info and not _mask_is_advice(self.env)
        super().__init__(task, with_masks(setup) if masked else setup, seed, log)
        self.root = self.learner
        self.learner.rule.random.seed(seed, AGENT)
        self.masks = Masks(self.setup, self.learner.rule) if masked else None

    def engage(self, **how: bool) -> Callable[[int, bool], bool]:
        stepper, learner = Stepper(self.learner, self.setup.space, **how), self.learner
        diverged = stepper.machine.method("diverged")
        walk = self._walk(stepper, None if self.seeded else _env_seed(self.seed, learner.steps()))
        self.seeded = True  # engaged again, it goes on with the same stream
        next(walk)

        def advance(steps: int, check: bool) -> bool:
            try:
                episodes = learner.last_episode - learner.episodes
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
        while True:
            steps, episodes = yield
            for _ in range(steps):
                if over:
                    observation, info = self._opening.pop(env_seed, None) or self._reset(env_seed)
                    state, env_seed = encode(observation), None
                    if masks:
                        offered = masks.see(state, info.get("action_mask"))
                    choice = stepper.begin((state,))
                outcome = env_step(actions[offered[choice]])
                try:
                    observation, reward, terminated, truncated, info = outcome
                except (TypeError, ValueError):
                    raise Error(
                        "An environment's step must return (observation, reward, terminated, "
                        f"truncated, info), not {outcome!r:.80}."
                    ) from None
                state = encode(observation)
                if masks:
                    offered = masks.see(state, info.get("action_mask"), ending=terminated)
                try:
                    choice = learn((reward, state, terminated, truncated))
                except TypeError:
                    checks.number("The environment's reward", reward)
                    raise
                over = terminated or truncated
                if over and (episodes := episodes - 1) == 0:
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


def _mask_is_advice(env: Any) -> bool:
    """Taxi's masked actions are legal, and its table has them."""
    from gymnasium.envs.toy_text import TaxiEnv

    return isinstance(env.unwrapped, TaxiEnv)
