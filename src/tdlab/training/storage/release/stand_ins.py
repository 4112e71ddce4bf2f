"""What a pickle of tdlab 0.1.0 gets in place of each class or function that it names."""

import sys
from functools import cache
from typing import Any, Self

from tdlab.base.arrays import padded
from tdlab.training.storage.records import declared
from tdlab.training.storage.release.fingerprints import BUILT_IN_FUNCTIONS
from tdlab.training.storage.release.upgrade import FIELDS

# Today's classes serve for these. Each is rebuilt from its arguments, or migrates what it is given.
_KINDS = (
    {kind: kind for kind in (*FIELDS, "Iterate", "SpaceLabels", "Source", "Change")}
    | {"_Product": "LabelProduct"}
    | {name: kind for kind, name in BUILT_IN_FUNCTIONS.items()}
)
_PUBLIC_ENDINGS = "Error", "Warning", "Rule"


class StandIn:
    """Keeps what a pickle gives it, for the migration of whatever holds it."""

    def __new__(cls, *arguments: Any) -> Self:
        made = super().__new__(cls)
        vars(made)["arguments"] = arguments  # of a named tuple
        return made

    def __init__(self, *arguments: Any) -> None:
        raise TypeError(f"{type(self).__name__} has moved. Only old pickles may use this name.")


@cache
def stand_in(name: str) -> Any:
    if name in _KINDS:
        return declared(_KINDS[name])
    if name.endswith(_PUBLIC_ENDINGS):
        return getattr(sys.modules["tdlab"], name)
    return {"padded": padded, "Constant": int}.get(name) or type(name, (StandIn,), {})
