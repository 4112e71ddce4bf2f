"""The chain of migrations, which brings a stored record of any version up to the current one.

To change what is stored, raise `VERSION` in `base/stored.py` and add a step from the version
before. A step takes a kind and its fields, and returns them as the next version has them. Files and
pickles share the steps, and the learner's state is in the kind "Snapshot". A new field with a
default needs no step, and nor does a newly `saved` attribute of a part.
"""

from collections.abc import Callable

from tdlab.base.stored import VERSION, Fields
from tdlab.training.storage.release import upgrade

Step = Callable[[str, Fields], tuple[str, Fields]]


def _from_1(kind: str, fields: Fields) -> tuple[str, Fields]:
    """Version 1 also held caches, which the next step drops with all else that is not state."""
    return kind, fields


STEPS: dict[int, Step] = {1: _from_1, 2: upgrade.from_2}  # by the version that each one reads


def migrated(kind: str, version: int, fields: Fields) -> tuple[str, Fields]:
    for older in range(version, VERSION):
        kind, fields = STEPS[older](kind, fields)
    return kind, fields
