"""Looks at a run from time to time while it learns. The pauses change no number."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base.budget import UNLIMITED
from tdlab.base.errors import Error
from tdlab.training.checkpoints import as_numbers, evenly_spaced
from tdlab.training.driver import Driver, Pacer
from tdlab.training.pacing import deferred_interrupt
from tdlab.training.run import Run
from tdlab.training.storage.origin import Origin

Callback = Callable[[Run], float | Mapping[str, float] | None]
_LOOKS_IN_A_STRETCH = 20  # for `until_stable`
_RECENT_CHUNKS = 40  # about two seconds


class Progress(float):
    """The fraction of a run that is done. `recent` says in words how it has lately been scoring."""

    recent = ""


class Watcher:
    """It is due at `step`, or at the end of `episode`."""

    step = episode = UNLIMITED

    def look(self, run: Run) -> bool:
        """Look at the run, say when it is next due, and return whether the run should stop."""
        raise NotImplementedError


class Checkpoints(Watcher):
    """Calls the user's function at evenly spaced points of the budget."""

    def __init__(self, driver: Driver, callback: Callback, count: int) -> None:
        learner, self.readings, self.callback = driver.learner, driver.readings, callback
        self.unit = "episode" if learner.last_episode != UNLIMITED else "step"
        length = learner.last_episode if self.unit == "episode" else learner.last_step
        done = learner.episodes if self.unit == "episode" else learner.steps()
        self.points = deque(it for it in evenly_spaced(length, min(count, length)) if it > done)
        self._plan()

    def look(self, run: Run) -> bool:
        if (reading := self.callback(run)) is not None:
            numbers = as_numbers(reading, getattr(self.callback, "__name__", "value").strip("<>"))
            for name in numbers.keys() & {"step", "episode"}:
                raise Error(f"run.measures has a column {name!r} already. Return another name.")
            self.readings.append({"step": run.steps, "episode": run.episode_count} | numbers)
        self._plan()
        return False

    def _plan(self) -> None:
        setattr(self, self.unit, int(self.points.popleft()) if self.points else UNLIMITED)


class Stability(Watcher):
    """Stops the run once its policy has been the same at every look for `stretch` steps."""

    def __init__(self, driver: Driver, stretch: int) -> None:
        if driver.setup.predicts or not driver.setup.space.tabular:
            raise Error(
                "until_stable watches the greedy policy in every state, so it needs a control "
                "method, and states that can be listed."
            )
        self.learner, self.stretch = driver.learner, stretch
        self.interval = math.ceil(stretch / _LOOKS_IN_A_STRETCH)
        self.step = self.learner.steps() + self.interval
        self.actions: Any = None
        self.since, self.stopped = 0, False

    def look(self, run: Run) -> bool:
        policy = run.policy
        actions = policy.weights == policy.pairs.highest(policy.weights)[policy.pairs.state]
        # Before any reward, a policy stands only because nothing has been learned.
        if self.learner.largest_reward == 0 or not np.array_equal(actions, self.actions):
            self.actions, self.since = actions, run.steps
        self.step = run.steps + self.interval
        self.stopped = run.steps - self.since >= self.stretch
        return self.stopped


@dataclass
class Drive:
    """Spends a run's budget, and pauses for its watchers, for progress and for Ctrl-C."""

    driver: Driver
    how: dict[str, bool]
    watchers: list[Watcher]
    progress: Callable[[float], object] | None = None
    after_chunk: Callable[[], object] | None = None
    most: int = UNLIMITED  # steps in a chunk
    origin: Origin | None = None
    seconds: float = 0.0
    paused: bool = False  # between two steps, while a watcher or a report has its turn
    signal: int = 0  # the number of the one that stopped the run, if any

    def run(self) -> None:
        pacer, learner = Pacer(self.driver, self.most, **self.how), self.driver.learner
        self._history = deque([self._tally()], _RECENT_CHUNKS)
        with deferred_interrupt() as interrupted, np.errstate(all="ignore"):
            stop = False
            while learner.steps_left() and not stop:
                step = min((it.step for it in self.watchers), default=UNLIMITED)
                episode = min((it.episode for it in self.watchers), default=UNLIMITED)
                with closing(pacer.until(step, episode)) as chunks:
                    for _ in chunks:
                        self.seconds = pacer.seconds
                        with self._pause():
                            self._report()
                        if learner.steps_left() and (number := interrupted()):
                            self.signal = number
                            return
                with self._pause():
                    stop = self._look()
            self.signal = interrupted()

    @contextmanager
    def _pause(self) -> Iterator[None]:
        """After a failure inside it, the run is still `paused`."""
        self.paused = True
        with self.driver.paused():
            yield
        self.paused = False

    def _look(self) -> bool:
        learner, run = self.driver.learner, Run(self.driver, self.how, self.seconds, self.origin)
        due = [
            it
            for it in self.watchers
            if learner.steps() >= it.step or learner.episodes >= it.episode or run.finished
        ]
        stop = any([it.look(run) for it in due])  # noqa: C419  (each must look)
        for watcher in self.watchers if stop else ():
            if watcher not in due:
                watcher.look(run)  # at the run's end
        return stop

    def _tally(self) -> tuple[int, int, float]:
        learner = self.driver.learner
        under_way = learner.total if self.driver.setup.average else 0.0
        return (
            learner.steps() - learner.restarted_steps,
            learner.episodes,
            learner.total_return + under_way,
        )

    def _report(self) -> None:
        if self.after_chunk:
            self.after_chunk()
        if not self.progress:
            return
        self._history.append(now := self._tally())
        steps, episodes, total = np.subtract(now, self._history[0])
        setup, done = self.driver.setup, Progress(self.driver.learner.progress())
        if (
            count := steps if setup.average else episodes
        ) and not setup.method.has_exploring_starts:
            what = "cost" if setup.sign < 0 else "reward" if setup.average else "return"
            unit = "step" if setup.average else "episode"
            done.recent = f"recent {what} per {unit} {setup.sign * total / count + 0.0:,.5g}"
        self.progress(done)
