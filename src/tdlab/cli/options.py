"""The options that say which problem to work on, and others that several commands take."""

import ast
import runpy
import traceback
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tdlab.core.errors import Error, did_you_mean
from tdlab.core.files import check_writable

if TYPE_CHECKING:
    from tdlab.core.model import Model
    from tdlab.problems.loading import Problem


def option(help: str, metavar: str = "") -> Any:
    return Option(help=help, metavar=metavar or None, show_default=False)


Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else.")]
Gamma = Annotated[float | None, option("The discount. Default: the problem's own, or 0.99.")]
Steps = Annotated[float | None, option("The budget in steps, such as 1e6.", "N")]
Episodes = Annotated[float | None, option("The budget in episodes.", "N")]
Seed = Annotated[int | None, option("Fixes all randomness. Default: 0.")]
Out = Annotated[Path | None, option("Write each state's action and value as CSV.", "FILE")]
OutQ = Annotated[Path | None, option("Write the action values as CSV.", "FILE")]
Plot = Annotated[Path | None, option("Save a picture (.png, .svg or .pdf).", "FILE")]
Horizon = Annotated[int | None, option("Count only this many steps.")]
Tolerance = Annotated[float, Option(help="The largest error to allow.")]


@dataclass(frozen=True)
class ColumnOptions:
    """How to read a table whose headers are not the usual ones."""

    state: Annotated[str | None, option("The state's column, or several: a,b.", "COLUMN")] = None
    action: Annotated[str | None, option("The action's column.", "COLUMN")] = None
    next_state: Annotated[str | None, option("The next state's columns.", "COLUMN")] = None
    reward: Annotated[str | None, option("The reward's column.", "COLUMN")] = None
    cost: Annotated[str | None, option("A column of costs, to minimise.", "COLUMN")] = None
    terminated: Annotated[str | None, option("The column that flags endings.", "COLUMN")] = None
    sheet: Annotated[str | None, option("The sheet of a workbook.", "NAME")] = None
    decimal: Annotated[str | None, option("The decimal mark, if it is ambiguous.", ".|,")] = None

    def columns(self) -> dict[str, Any]:
        given = {each.name: getattr(self, each.name) for each in fields(ColumnOptions)}
        return {name: value for name, value in given.items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class ProblemOptions(ColumnOptions):
    problem: Annotated[
        str,
        Argument(
            help="A built-in (see `tdlab list`), a Gymnasium id, module:Env-v0, a table of "
            "transitions, a grid map, or file.py:name for a problem made in Python.",
            show_default=False,
        ),
    ]
    probability: Annotated[str | None, option("The probability's column.", "COLUMN")] = None
    start: Annotated[list[str] | None, option("A start state. May be repeated.", "STATE")] = None
    terminal: Annotated[list[str] | None, option("A state that ends episodes.", "STATE")] = None
    time_limit: Annotated[int | None, option("Cut episodes after this many steps.")] = None
    arguments: Annotated[
        list[str] | None,
        Option("--option", "-o", metavar="KEY=VALUE", help="An argument of the problem."),
    ] = None

    def load(self) -> "Problem":
        from tdlab.problems.loading import load

        source = from_python_file(self.problem) or self.problem
        own = {"start": self.start, "terminal": self.terminal, "time_limit": self.time_limit}
        given = {
            k: v for k, v in (own | {"probability": self.probability}).items() if v is not None
        }
        how: dict[str, Any] = given | self.columns() | key_values(self.arguments, literal)
        return load(source, **how)

    def load_model(self) -> "Model":
        from tdlab.problems.loading import load_model

        return load_model(self.load())


def key_values(pairs: list[str] | None, read: Any) -> dict[str, Any]:
    result = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise Error(f"Write {pair!r} as KEY=VALUE.")
        result[key.strip().replace("-", "_")] = read(value)
    return result


def literal(text: str) -> Any:
    """A number, a flag or a list if the text spells one, and otherwise the text."""
    words = {"true": True, "false": False, "none": None}
    try:
        return words[text.lower()] if text.lower() in words else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def from_python_file(text: str) -> Any:
    """The object that `file.py:name` names, or None if the text is not of that form."""
    path, _, name = text.rpartition(":")
    if not path.endswith(".py"):
        return None
    if not Path(path).is_file():
        raise Error(f"There is no file {path}.")
    try:
        defined = runpy.run_path(path)
    except Error:
        raise
    except Exception as failure:
        frames = traceback.extract_tb(failure.__traceback__)
        lines = [f", line {frame.lineno}," for frame in frames if frame.filename == path]
        place = "".join(lines[-1:])
        raise Error(f"{path}{place} raised {type(failure).__name__}: {failure}") from failure
    if name not in defined:
        raise Error(f"{path} defines no {name!r}.{did_you_mean(name, defined)}")
    return defined[name]


def refuse_overwriting(source: str | Path, *outputs: Path | None) -> None:
    """A result must never replace an input file or another result, nor be lost to a bad path."""
    taken = [Path(source).resolve()] if Path(source).suffix or isinstance(source, Path) else []
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise Error(f"{path} is named twice, and would be overwritten. Choose another name.")
        check_writable(path)
        taken.append(path.resolve())
