"""What every command shares: groups of options, and the rule for a repeated option.

An option adds up if its type is `list[...]` or `CommaList`. Any other is refused the second time.
"""

import inspect
from collections import Counter
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Annotated, Any, get_args

from typer import Typer
from typer.core import TyperCommand

from tdlab.base.errors import Error
from tdlab.cli.options import CommaList


def add_command(app: Typer, name: str, function: Callable[..., None]) -> None:
    app.command(name, cls=_NoRepeats)(_with_comma_lists(_with_groups(function)))


class _NoRepeats(TyperCommand):
    """Typer by itself keeps the last value of a repeated option, and drops the others."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, occurrences = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(occurrences).items():
            if count > 1 and not option.multiple:
                names = " or ".join([*option.opts, *option.secondary_opts])
                raise Error(f"{names} is given {count} times. Give it once.")
        return super().parse_args(ctx, args)


def _with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, and build the dataclass from them."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def wrapper(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{member: given.pop(member) for member in members[name]})
        command(**given)

    # A command's first group says how to read its input. It is seldom needed, so --help ends on it.
    names = sorted(own, key=lambda name: name == next(iter(groups), None))
    flat = [each for name in names for each in members.get(name, {name: own[name]}).values()]
    return _with_parameters(wrapper, flat)


def _with_comma_lists(command: Callable[..., None]) -> Callable[..., None]:
    """Let Typer collect each `CommaList` option, and give the command its values as one text."""
    own = dict(inspect.signature(command).parameters)
    lists = [name for name, each in own.items() if CommaList in _types(each.annotation)]

    @wraps(command)
    def wrapper(**given: Any) -> None:
        command(**given | {name: ",".join(given[name]) if given[name] else None for name in lists})

    for name in lists:
        option = get_args(own[name].annotation)[1]
        own[name] = own[name].replace(annotation=Annotated[list[str] | None, option])
    return _with_parameters(wrapper, list(own.values()))


def _types(annotation: Any) -> tuple[Any, ...]:
    """X and None, from `Annotated[X | None, ...]`."""
    return get_args(next(iter(get_args(annotation)), None))


def _with_parameters(function: Any, parameters: list[inspect.Parameter]) -> Callable[..., None]:
    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    function.__signature__ = inspect.Signature(keywords)
    function.__annotations__ = {each.name: each.annotation for each in keywords}
    return function  # type: ignore[no-any-return]
