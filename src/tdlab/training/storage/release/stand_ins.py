"""What a pickle of tdlab 0.1.0 gets in place of each class or function that it names."""

import sys
from functools import cache
from typing import Any, Self

import numpy as np

from tdlab.base.stored import Fields, become
from tdlab.training.storage.records import declared

# These were pickled by name or by their arguments, so today's serve.
_AS_DECLARED = {
    "_car_reset": "mountain-car reset",
    "_car_step": "mountain-car step",
    "_pole_reset": "cart-pole reset",
    "_pole_step": "cart-pole step",
    "Iterate": "Iterate",
    "SpaceLabels": "SpaceLabels",
}
_AS_PUBLISHED = "Error", "Warning", "Rule"  # how these names end


class StandIn:
    """Keeps what a pickle gives it. If that is a result, it turns into today's object."""

    _refuse_step = None  # an agent's pickle names this static method

    def __new__(cls, *arguments: Any) -> Self:
        made = super().__new__(cls)
        vars(made)["arguments"] = arguments
        return made

    def __init__(self, *arguments: Any) -> None:
        raise TypeError(f"{type(self).__name__} has moved. Only old pickles may use this name.")

    def __setstate__(self, attributes: Fields | tuple[Any, Fields]) -> None:
        if isinstance(attributes, dict):  # or else they are slots, which no result needs
            become(self, type(self).__name__, attributes)


@cache
def stand_in(name: str) -> Any:
    if name in _AS_DECLARED:
        return declared(_AS_DECLARED[name])
    if name.endswith(_AS_PUBLISHED):
        return getattr(sys.modules["tdlab"], name)
    return {"padded": _padded, "Constant": int}.get(name) or type(name, (StandIn,), {})


def _padded(head: Any, length: int) -> Any:
    buffer = np.zeros(length, head.dtype)
    buffer[: len(head)] = head
    return buffer
