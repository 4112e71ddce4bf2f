"""Until its users import it from `part_types`."""

from tdlab.jit.backend.part_types import PartType

__all__ = ["PartType"]
