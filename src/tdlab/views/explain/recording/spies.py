"""Spies: subclasses of a rule's parts that do the same work, and report it to a recorder.

They are swapped in under a rule that runs as plain Python, so no rule knows that it is recorded.
"""

from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from tdlab.jit.part import Part, walk
from tdlab.methods.dyna import LastSeen
from tdlab.methods.prioritized_sweeping import CountedModel
from tdlab.methods.rule import Rule
from tdlab.parts.centring import AverageReward, Centring
from tdlab.parts.exploration import Chooser, Watched
from tdlab.parts.normalisers import Normaliser
from tdlab.parts.randomness import Random
from tdlab.parts.schedules import Rate
from tdlab.parts.tables import StateValues
from tdlab.parts.traces import Traces
from tdlab.parts.values import ActionValues, LinearValues
from tdlab.views.explain.recording.eligibility import BookTraces
from tdlab.views.explain.recording.recorder import Recorder, TableInfo
from tdlab.views.explain.recording.traced import Deferred, Source, Terms, Traced, remainder


class _RuleSpy(Rule):
    _recorder: Recorder

    def observe(self, observation: Any, terminated: bool) -> int:
        S = super().observe(observation, terminated)
        self._recorder.log.observed(S, observation, terminated)
        return S

    def begin(self, S: int) -> int:
        with self._recorder.listen():
            return super().begin(S)

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        ending = "terminated" if terminated else "truncated" if truncated else ""
        with self._recorder.step(S, A, R, S2, ending) as (S, R, S2):
            return super().step(S, A, R, S2, terminated, truncated)


class _CentringSpy(Centring):
    _recorder: Recorder

    def centred(self, R: float, terminated: bool) -> float:
        terms = self._recorder.reward_terms = {Source("reward", float(R)): 1.0}
        if isinstance(self, AverageReward):
            weight = super().centred(0.0, terminated) / self.average if self.average else -1.0
            terms[Source("average", self.average)] = weight
        return super().centred(R, terminated)


class _TableSpy(ActionValues):
    _recorder: Recorder

    def __getitem__(self, pair: tuple[int, int]) -> float:
        return self._read("value", partial(super().__getitem__, pair), *pair)

    def max(self, S: int) -> float:
        return self._read("max", partial(super().max, S), S)

    def mean(self, S: int) -> float:
        return self._read("mean", partial(super().mean, S), S)

    def __setitem__(self, pair: tuple[int, int], value: float) -> None:
        self.move(*pair, value, 1.0)

    def move(self, S: int, A: int, G: float, alpha: float) -> None:
        write = partial(super().move, S, A, float(G), float(alpha))
        if not self._recorder.listening:
            write()
        elif alpha == 1:
            self._recorder.assign(self, S, A, G, write)
        else:
            self._recorder.move(self, S, A, G, alpha, write)

    def add(self, S: int, A: int, change: float) -> None:
        write = partial(super().add, S, A, float(change))
        if self._recorder.listening:
            self._recorder.add(self, S, A, change, write)
        else:
            write()

    def _read(self, kind: str, read: partial[float], S: int, A: int | None = None) -> float:
        if not self._recorder.listening:
            return read()
        with self._recorder.listen(False):
            return Traced.source(self._recorder.source(kind, read(), self, S, A))


class _PolicySpy(Chooser):
    _recorder: Recorder

    def choose(self, Q: ActionValues, S: int) -> int:
        with self._recorder.listen(False):
            return super().choose(Q, S)

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        with self._recorder.listen(False):
            return super().probability(Q, S, A)

    def expectation(self, Q: ActionValues, S: int) -> float:
        """The policy's own result, however it is computed, with a term for each action."""
        recorder = self._recorder
        if not recorder.listening:
            return super().expectation(Q, S)
        with recorder.listen(False):
            pi = [self.probability(Q, S, A) for A in range(Q.actions(S))]
            recorder.averaged(S, pi)
            terms = {recorder.source("share", Q[S, A], Q, S, A): p for A, p in enumerate(pi) if p}
            return Traced.of(super().expectation(Q, S), terms)


class _RateSpy(Rate):
    _recorder: Recorder
    _name: str

    def __call__(self, S: int, A: int = 0) -> float:
        rate = super().__call__(S, A)
        if self._recorder.listening:
            self._recorder.step_sizes.given(self._name, float(rate))
        return rate


class _NormaliserSpy(Normaliser):
    _recorder: Recorder

    def scale(self, size: float) -> float:
        self._recorder.step_sizes.scale = scale = float(super().scale(float(size)))
        return scale


class _TracesSpy(Traces):
    _recorder: Recorder

    @cached_property
    def _book(self) -> BookTraces:
        return BookTraces()

    def add(self, Q: LinearValues, S: int, A: int, alpha: float, share: float, kept: float) -> None:
        emphasis = alpha / (self._recorder.step_size(Q) or alpha or 1.0)
        self._book.add(S, A, float(kept), float(share * emphasis))
        super().add(Q, S, A, alpha, share, kept)

    def update(self, Q: LinearValues, delta: float) -> None:
        write = partial(super().update, Q, float(delta))
        self._recorder.spread(Q, delta, self._book, partial(self.overlap, Q), write)

    def decay(self, factor: float) -> None:
        self._book.decay(float(factor))
        super().decay(factor)

    def clear(self) -> None:
        self._book.clear()
        super().clear()


class _LastSeenSpy(LastSeen):
    def sample(self, random: Random) -> tuple[int, int, float, int, bool]:
        S, A, R, S2, terminated = super().sample(random)
        if not isinstance(R, Traced):  # it was seen before the recording began
            R = Traced.source(Source("reward", float(R)))
        return S, A, R, S2, terminated


class _CountedModelSpy(CountedModel):
    _recorder: Recorder

    def target(self, cell: int) -> float:
        target = Deferred(super().target(cell))
        target.find_terms = partial(self._terms, cell, float(target))
        return target

    def _terms(self, cell: int, target: float) -> Terms:
        """A term for each next state. The model keeps only sums, so the mean reward is the rest."""
        recorder, terms, link = self._recorder, {}, self.first_out[cell]
        while link >= 0:
            S2, p = int(self.destination[link]), self.times[link] / self.visits[cell]
            terms[recorder.source("max", self.U[S2], recorder.values, S2, None)] = (
                recorder.setup.gamma * p
            )
            link = self.next_out[link]
        return {Source("reward", float(remainder(target, terms))): 1.0} | terms


_SPIES = {
    Rule: _RuleSpy,
    Centring: _CentringSpy,
    ActionValues: _TableSpy,
    Chooser: _PolicySpy,
    Rate: _RateSpy,
    Normaliser: _NormaliserSpy,
    Traces: _TracesSpy,
    LastSeen: _LastSeenSpy,
    CountedModel: _CountedModelSpy,
}


def install_spies(rule: Rule, recorder: Recorder) -> None:
    """From now on the rule reports to the recorder, and can no longer be compiled."""
    parts = walk(rule)
    for path, part in parts.items():
        if isinstance(part, ActionValues):
            recorder.tables.setdefault(id(part), TableInfo(_name(path), True))
        elif isinstance(part, StateValues):
            recorder.tables[id(part.values)] = TableInfo(_name(path), False)
        spy = next((spy for base, spy in _SPIES.items() if isinstance(part, base)), None)
        if spy in (None, _LastSeenSpy):
            _hold_objects(part)
        if spy and not isinstance(part, Watched):  # which only passes the questions on
            part.__class__ = _spying((spy, type(part)))
            vars(part).update(_recorder=recorder, _name=_name(path))


def _name(path: str) -> str:
    return path.removesuffix(".").removesuffix(".values").rpartition(".")[2]


@cache
def _spying(bases: tuple[type, type]) -> type:
    return type(bases[1].__name__, bases, {})


def _hold_objects(part: Part) -> None:
    """Let a window or a model hand back the very rewards and states that it was given."""
    for name in type(part).traced:
        numbers = getattr(part, name)
        objects = np.full(numbers.shape, numbers.dtype.type().item(), object)
        objects[numbers != 0] = numbers[numbers != 0]
        setattr(part, name, objects)
