"""Which attributes of an environment only record where an episode stands.

The bytecode of `reset` and `step` is followed through the methods that they call, also on other
objects, as in `self.game.move()`. An attribute is episode state if those methods write it and its
present value cannot reach a later episode: it is always written before it is read, or is never
read. In doubt it is not episode state, which can only make two environments count as different.
"""

import dis
import inspect
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from types import CodeType, FunctionType
from typing import Any, Literal, NamedTuple

from tdlab.jit.bytecode import nested

Key = tuple[int, str]  # the id of an object, and the name of its attribute

_LOADS = "LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"
_NEVER_GO_ON = "RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"
_ALWAYS_JUMP = "JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"
_REPLACE_CONTENTS = "fill", "clear"
_ADD_CONTENTS = "append", "appendleft", "extend", "add"
_DRAWING = "render", "close"


class EpisodeState(NamedTuple):
    ignored: set[Key]
    refilled: set[Key]  # containers that are emptied in place, so only their size matters


def episode_state(layers: list[Any], queries: tuple[str, ...]) -> EpisodeState:
    """`queries` names the methods, besides `reset` and `step`, that are called in an episode."""
    analysis = _Analysis()
    # Each layer is followed by itself, since a wrapper may call the next in ways not seen here.
    resets = [analysis.call(layer, "reset") for layer in layers]
    later = [analysis.call(layer, name) for layer in layers for name in ("step", *queries)]
    overwritten = {key for effect in resets for key in effect.overwrites}
    needed = {key for effect in resets for key in effect.reads}
    needed |= {key for effect in later for key in effect.reads - overwritten}
    unsure = set(analysis.names_read_elsewhere)
    for layer, name in product(layers, _DRAWING):
        analysis.call(layer, name)
    written = analysis.written - needed
    state = {key for key in written if key in overwritten or key[1] not in unsure}
    refilled = state & (analysis.refilled - analysis.assigned)
    return EpisodeState(state - refilled, refilled)


class _Effect(NamedTuple):
    reads: frozenset[Key] = frozenset()  # perhaps, before it has written them
    overwrites: frozenset[Key] = frozenset()  # on every path


@dataclass
class _Access:
    """A use of `self.a.b`, whose path is ["a", "b"]."""

    path: list[str]
    # As in `self.x`, `self.x = 0`, `self.x[:] = 0` and `self.x += 1`.
    kind: Literal["read", "assign", "refill", "update"] = "read"
    through_super: bool = False


@dataclass
class _Analysis:
    written: set[Key] = field(default_factory=set)
    assigned: set[Key] = field(default_factory=set)
    refilled: set[Key] = field(default_factory=set)
    names_read_elsewhere: set[str] = field(default_factory=set)  # on objects that are not known
    effects: dict[tuple[int, CodeType], _Effect] = field(default_factory=dict)

    def call(self, owner: Any, name: str, after: FunctionType | None = None) -> _Effect:
        """The effect of a method or property; with `after`, of the one that `super()` finds."""
        members = [vars(base)[name] for base in type(owner).__mro__ if name in vars(base)]
        members = [getattr(member, "fget", member) for member in members]
        if after is not None:
            members = members[members.index(after) + 1 :] if after in members else members[1:]
        elif name in getattr(owner, "__dict__", ()):
            return _Effect(frozenset({(id(owner), name)}))
        if not members or not isinstance(function := members[0], FunctionType):
            return _Effect(frozenset({(id(owner), name)}))
        if (key := (id(owner), function.__code__)) not in self.effects:
            self.effects[key] = _Effect()  # for a method that calls itself
            self.effects[key] = self._follow(owner, function)
        return self.effects[key]

    def _follow(self, owner: Any, function: FunctionType) -> _Effect:
        """Visit each instruction, with what is sure to have been written on the way there."""
        flow = _flow(function.__code__)
        self.names_read_elsewhere |= flow.other_names
        before: dict[int, frozenset[Key]] = {0: frozenset()}
        reads: set[Key] = set()
        after: dict[int, frozenset[Key]] = {}
        waiting = [0]
        while waiting:
            sure = before[at := waiting.pop()]
            if at in flow.begins:
                reads |= self._access(owner, flow.begins[at], function).reads - sure
            for access in flow.completes.get(at, ()):
                sure |= self._access(owner, access, function).overwrites
            after[at] = sure
            for following in flow.successors[at]:
                if (merged := before.get(following, sure) & sure) != before.get(following):
                    before[following] = merged
                    waiting.append(following)
        ends = [after[at] for at in flow.returns if at in after] or [frozenset()]
        return _Effect(frozenset(reads), frozenset.intersection(*ends))

    def _access(self, owner: Any, access: _Access, caller: FunctionType) -> _Effect:
        if access.through_super:
            return self.call(owner, access.path[0], after=caller)
        path, kind = access.path, access.kind
        if len(path) > 1 and path[-1] in (*_REPLACE_CONTENTS, *_ADD_CONTENTS):
            container = _resolve(owner, path[:-1])
            if not hasattr(container, "__dict__"):  # a list or an array, not the user's own class
                path, kind = path[:-1], "refill" if path[-1] in _REPLACE_CONTENTS else "update"
        reads: set[Key] = set()
        for depth, name in enumerate(path):
            key, last = (id(owner), name), depth == len(path) - 1
            if last and kind != "read":
                self.written.add(key)
                if kind == "update":
                    return _Effect(frozenset(reads))
                (self.assigned if kind == "assign" else self.refilled).add(key)
                return _Effect(frozenset(reads), frozenset({key}))
            effect = _Effect() if name in _DRAWING else self.call(owner, name)
            reads |= effect.reads
            if last:
                return _Effect(frozenset(reads), effect.overwrites)
            if (owner := _resolve(owner, [name])) is None:
                break
        self.names_read_elsewhere.update(path[1:])
        return _Effect(frozenset(reads))


def _resolve(owner: Any, path: list[str]) -> Any:
    """The object at the end of a path of plain attributes, or None. It runs none of their code."""
    for name in path:
        if name == "unwrapped":
            owner = getattr(owner, name, None)
        elif hasattr(type(owner := inspect.getattr_static(owner, name, None)), "__get__"):
            return None
    return owner


class _Flow(NamedTuple):
    """A function's uses of `self` and its paths. Instructions are numbered from 0."""

    begins: dict[int, _Access]
    completes: dict[int, list[_Access]]
    successors: list[list[int]]
    returns: list[int]
    other_names: set[str]  # attributes that it may read on objects other than `self`


@lru_cache(maxsize=1024)
def _flow(code: CodeType) -> _Flow:
    steps = list(dis.get_instructions(code))
    position = {step.offset: at for at, step in enumerate(steps)}
    successors = []
    for at, step in enumerate(steps):
        onward = [] if step.opname in (*_NEVER_GO_ON, *_ALWAYS_JUMP) else [at + 1]
        jumps = [position[step.argval]] if step.opcode in dis.hasjrel else []
        successors.append([each for each in onward + jumps if each < len(steps)])
    for entry in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
        successors[position[entry.start]].append(position[entry.target])
    returns = [at for at, step in enumerate(steps) if step.opname.startswith("RETURN_")]
    flow = _Flow({}, {}, successors, returns, set())
    other_loads = {at for at, step in enumerate(steps) if step.opname in _LOADS}
    for first, last, access in _accesses(steps, code.co_varnames[0] if code.co_argcount else ""):
        other_loads -= set(range(first, last + 1))
        flow.begins[last] = access
        if (end := _end_of_statement(steps, last)) is not None:
            flow.completes.setdefault(end, []).append(access)
    if {"getattr", "hasattr"} & set(code.co_names):
        for at, step in enumerate(steps):
            if step.opname == "LOAD_CONST" and isinstance(step.argval, str):
                flow.begins[at] = _Access([step.argval])
                flow.other_names.add(step.argval)
    flow.other_names.update(steps[at].argval for at in other_loads)
    flow.other_names.update(name for inner in list(nested(code))[1:] for name in inner.co_names)
    return flow


def _end_of_statement(steps: list[dis.Instruction], start: int) -> int | None:
    """Where a call is sure to be over, with its arguments read; None if paths join before that."""
    for at, step in enumerate(steps[start:], start):
        if step.is_jump_target and at > start:
            break
        if step.opname.startswith(("POP_", "STORE_", "RETURN_VALUE")):
            return at
    return None


def _accesses(steps: list[dis.Instruction], own: str) -> Iterator[tuple[int, int, _Access]]:
    """Each run of instructions that uses an attribute of `self`: its first, its last, the use."""
    for first, step in enumerate(steps):
        if step.opname == "LOAD_GLOBAL" and step.argval == "super":
            for last in range(first, len(steps)):
                if steps[last].opname in _LOADS:
                    yield first, last, _Access([steps[last].argval], through_super=True)
                    break
        # Python 3.13 loads two variables in one instruction; the second ends up on top.
        top = step.argval[-1] if isinstance(step.argval, tuple) and step.argval else step.argval
        if not (("LOAD_FAST" in step.opname or step.opname == "LOAD_DEREF") and top == own):
            continue
        access, last = _Access([]), first
        for at, following in enumerate(steps[first + 1 :], first + 1):
            if following.is_jump_target or following.opname == "LOAD_SUPER_ATTR":
                break
            if following.opname == "COPY" and following.arg == 1:  # as in `self.count += 1`
                if steps[at + 1].opname == "LOAD_ATTR":
                    access.path.append(steps[at + 1].argval)
                    access.kind, last = "update", at + 1
                break
            if following.opname not in (*_LOADS, "STORE_ATTR"):
                break
            access.path.append(following.argval)
            last = at
            if following.opname == "STORE_ATTR":
                access.kind = "assign"
                break
        if access.kind == "read" and _stores_in_whole_slice(steps[last + 1 : last + 5]):
            access.kind = "refill"
        if access.path:
            yield first, last, access


def _stores_in_whole_slice(steps: list[dis.Instruction]) -> bool:
    """Whether these instructions begin with `[:] =`, as one version of Python or another has it."""
    words = [step.argval if step.opname == "LOAD_CONST" else step.opname for step in steps]
    forms = (
        [None, None, "BUILD_SLICE", "STORE_SUBSCR"],
        [None, None, "STORE_SLICE"],
        [slice(None), "STORE_SUBSCR"],
    )
    return any(words[: len(form)] == form for form in forms)
