"""Builds today's object from a stored kind and its fields."""

import sys
from typing import Any

from tdlab.base.errors import Error
from tdlab.base.stored import BY_KIND, VERSION, Fields, parameters
from tdlab.training.storage.migrations import migrated
from tdlab.training.storage.pending import Pending


def rebuilt(kind: str, version: int, fields: Fields, functions: tuple[str, ...] = ()) -> Any:
    """The object that was stored. The fields listed in `functions` hold a kind or a recipe."""
    if version > VERSION:
        raise Error(f"This {kind} was stored by a newer tdlab. Upgrade tdlab to open it.")
    if version < VERSION:
        kind, fields = migrated(kind, version, fields)
        fields = {name: _built(value) for name, value in fields.items()}
    cls = declared(kind)
    known = parameters(cls)
    if issubclass(cls, BaseException) and "args" in known:
        return cls(*fields["args"])
    fields = fields | {name: _function(fields[name]) for name in functions}
    for name in fields.keys() - known.keys():
        raise Error(
            f"This {kind} has the field {name!r}, which only a newer tdlab knows. "
            "Upgrade tdlab to open it."
        )
    build = getattr(cls, "_from_stored", cls)
    return build(**{known[name].name: value for name, value in fields.items()})


def _function(recipe: Any) -> Any:
    if isinstance(recipe, str):
        return declared(recipe)
    kind, arguments, options, field = recipe
    return getattr(declared(kind)(*arguments, **options), field)


def _built(value: Any) -> Any:
    if isinstance(value, Pending):
        fields = {name: _built(it) for name, it in value.fields.items()}
        return rebuilt(value.kind, value.version, fields)
    if type(value) in (list, tuple) and value and isinstance(value[0], Pending):
        return type(value)(map(_built, value))
    return value


def declared(kind: str) -> Any:
    """The class or function of this kind, wherever it lives now.

    Importing its module declares it, and every such module is imported by some public name.
    """
    if kind not in BY_KIND:
        package = sys.modules["tdlab"]
        for name in kind, "Model", "train", *package.__all__:
            getattr(package, name, None)
            if kind in BY_KIND:
                break
        else:
            raise Error(f"Only a newer tdlab knows what a {kind!r} is. Upgrade tdlab to open it.")
    return BY_KIND[kind]
