"""A record that a migration has made, and that is yet to be built."""

from dataclasses import dataclass

from tdlab.base.stored import Fields


@dataclass(frozen=True)
class Pending:
    """It may be a field, or all the items of one, and is migrated from its own version."""

    kind: str
    version: int
    fields: Fields
