"""Values as JSON with arrays beside it. Decoding runs none of the file's code, since it has none.

Whatever JSON lacks is an object with one key, its tag: `{"tuple": [1, 2]}`.
"""

import sys
from collections import deque
from collections.abc import Callable
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.base.stored import KIND_OF, Fields, fields_of
from tdlab.jit.bytecode import library
from tdlab.mdp.policy import Policy
from tdlab.methods.method import REGISTRY, Method
from tdlab.training.storage.origin import holds_function
from tdlab.training.storage.records import declared, rebuilt

_COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset, deque)}
_NEVER_IN_A_FILE = "Model", "Pairs"  # compiled code trusts their indices
_GIVEN = {"given": None}  # stands for a setting that holds a function


class Encoder:
    """Collects the arrays of whatever it encodes, each under the place where it was found."""

    def __init__(self) -> None:
        self.arrays = Fields()

    def each(self, fields: Fields, place: str) -> Fields:
        return {name: self.encode(value, f"{place}/{name}") for name, value in fields.items()}

    def encode(self, value: Any, place: str) -> Any:
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return self._numpy(value, place)
        if isinstance(value, bool | int | float | str | None):
            return value
        if type(value) is list:
            return [self.encode(item, f"{place}/{at}") for at, item in enumerate(value)]
        tag, content = self._tagged(value, place)
        return {tag: content}

    def _numpy(self, value: Any, place: str) -> Any:
        if isinstance(value, np.generic) and value.dtype in (np.float64, np.int64, np.bool_):
            return value.item()
        self.arrays[place] = np.asarray(value)
        return {"array" if isinstance(value, np.ndarray) else "scalar": place}

    def _tagged(self, value: Any, place: str) -> tuple[str, Any]:
        if isinstance(value, Method):
            settings = {name: getattr(value, name) for name in value.setting_names()}
            given = {name: _GIVEN for name, it in settings.items() if holds_function(it)}
            plain = {name: it for name, it in settings.items() if name not in given}
            return "method", [value.name, self.each(plain, place) | given]
        if isinstance(value, Policy):
            return "policy", self.encode(value.weights, place)
        if type(value) in KIND_OF:
            return "record", [KIND_OF[type(value)], self.each(fields_of(value), place)]
        if isinstance(value, FunctionType) and value in KIND_OF:
            return "function", KIND_OF[value]
        for name, collection in _COLLECTIONS.items():
            if isinstance(value, collection):
                return name, self.encode(list(value), place)
        if isinstance(value, dict):
            return "dict", self.encode([list(item) for item in value.items()], place)
        if isinstance(value, range):
            return "range", [value.start, value.stop, value.step]
        if isinstance(value, np.random.Generator):
            return "generator", self.encode(value.bit_generator.state, place)
        if "gymnasium" in sys.modules and isinstance(value, sys.modules["gymnasium"].Space):
            from tdlab.training.storage.gymnasium_spaces import described

            name, arguments = described(value)
            return "space", [name, self.each(arguments, place)]
        is_plain = isinstance(value, SimpleNamespace) or not any(
            map(library, type(value).mro()[:-1])
        )
        if is_plain and hasattr(value, "__dict__"):
            return "object", self.each(vars(value), place)
        raise Error(
            f"Cannot save {place.partition('/')[2]}, which is a {type(value).__name__}. A file "
            "holds numbers, text, arrays, and containers and plain objects of those. A rule names "
            'the attributes that need no saving in its class, as in derived = ("window",).'
        )


class Decoder:
    """Reads values of one format version.

    A file holds neither labels nor code. So a policy's weights are laid over `pairs`, and a setting
    that holds a function is taken from the given `method`, or else from the `problem`.
    """

    def __init__(self, arrays: Fields, version: int, method: Any, problem: Any = None) -> None:
        self.arrays, self.version, self.method, self.problem = arrays, version, method, problem
        self.pairs: Any = None

    def each(self, fields: Fields) -> Fields:
        return {name: self.decode(value) for name, value in fields.items()}

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        [(tag, content)] = value.items()
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](self.decode(content))
        readers: dict[str, Callable[[Any], Any]] = {
            "array": lambda place: self.arrays[place],
            "scalar": lambda place: self.arrays[place][()],
            "dict": lambda items: dict(self.decode(items)),
            "object": lambda attributes: SimpleNamespace(**self.each(attributes)),
            "range": lambda bounds: range(*bounds),
            "function": declared,
            "policy": lambda it: Policy(self.pairs, self.decode(it).reshape(len(self.pairs))),
            "generator": self._generator,
            "method": lambda it: self._method(*it),
            "record": lambda it: self._record(*it),
            "space": lambda it: self._space(*it),
        }
        return readers[tag](content)

    def _record(self, kind: str, fields: Fields) -> Any:
        if kind in _NEVER_IN_A_FILE:
            raise ValueError(kind)
        return rebuilt(kind, self.version, self.each(fields))

    def _method(self, name: str, settings: Fields) -> Method:
        cls = (
            type(self.method) if getattr(self.method, "name", None) == name else REGISTRY.get(name)
        )
        if cls is None:
            raise Error(f"It was saved with the rule {name!r}. Import the file that defines it.")
        decoded = {
            setting: self._given(name, setting) if value == _GIVEN else self.decode(value)
            for setting, value in settings.items()
        }
        method: Method = (
            rebuilt(KIND_OF[cls], self.version, decoded) if cls in KIND_OF else cls(**decoded)
        )
        return method

    def _given(self, name: str, setting: str) -> Any:
        for source in self.method, self.problem:
            if holds_function(value := getattr(source, setting, None)):
                return value
        raise Error(
            f"It was saved with a function as the {setting} of {name}, and a file holds no code. "
            "Give the same method again, as method=."
        )

    def _generator(self, content: Any) -> np.random.Generator:
        state = self.decode(content)
        kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
        bits = kinds[state["bit_generator"]]()
        bits.state = state
        return np.random.Generator(bits)

    def _space(self, name: str, arguments: Fields) -> Any:
        from tdlab.training.storage.gymnasium_spaces import built

        return built(name, self.each(arguments))
