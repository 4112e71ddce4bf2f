"""The options that say which problem to work on, and others that several commands take."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NewType

from typer import Argument, Option

from tdlab.base.errors import Error
from tdlab.cli.files import csv_path, picture_path
from tdlab.cli.output import complain
from tdlab.cli.parsing import from_python_file, key_values, literal
from tdlab.cli.state_bins import parse_bins

if TYPE_CHECKING:
    from tdlab.mdp.model import Model
    from tdlab.problems.loading import Problem

# The type of an option whose repeats add up: `--alpha 0.1 --alpha 0.5` arrives as "0.1,0.5".
CommaList = NewType("CommaList", str)


def option(help: str, metavar: str | None = None, check: Any = None) -> Any:
    return Option(help=help, metavar=metavar, callback=check, show_default=False)


Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else.")]
Gamma = Annotated[float | None, option("The discount. Default: the problem's own, or 0.99.")]
Average = Annotated[
    bool, Option("--average", help="Aim at the long-run average reward per step, with no discount.")
]
Steps = Annotated[float | None, option("The budget in steps, such as 1e6.", "N")]
Episodes = Annotated[float | None, option("The budget in episodes.", "N")]
Seed = Annotated[int | None, option("Fixes all randomness. Default: 0.")]
Out = Annotated[
    Path | None, option("Write each state's action and value as CSV.", "FILE", csv_path)
]
OutQ = Annotated[Path | None, option("Write the action values as CSV.", "FILE", csv_path)]
Plot = Annotated[Path | None, option("Save a picture (.png, .svg or .pdf).", "FILE", picture_path)]
StateBins = Annotated[
    list[str] | None,
    option(
        "Cut states into bins: 8 in every dimension, or an entry for each, as in 1x1x6x12. "
        "An entry is a count, FROM:TO:COUNT, or edges such as -0.5,0,0.5. Or repeat NAME=ENTRY.",
        "BINS",
    ),
]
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
    terminated: Annotated[
        str | None, option("The column that flags endings, or none.", "COLUMN")
    ] = None
    sheet: Annotated[str | None, option("The sheet of a workbook.", "NAME")] = None
    decimal: Annotated[str | None, option("The decimal mark, if it is ambiguous.", ".|,")] = None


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
    terminal: Annotated[
        list[str] | None, option("A state that ends episodes. May be repeated.", "STATE")
    ] = None
    time_limit: Annotated[int | None, option("Cut episodes after this many steps.")] = None
    state_bins: StateBins = None
    arguments: Annotated[
        list[str] | None,
        Option(
            "--option",
            "-o",
            metavar="KEY=VALUE",
            help="An argument of the problem. May be repeated.",
        ),
    ] = None

    def given(self) -> dict[str, Any]:
        """The arguments for `load` that were given, by their own options or with -o."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        if self.state_bins:
            given["state_bins"] = parse_bins(self.state_bins)
        arguments = key_values(given.pop("arguments", None), literal)
        if twice := given.keys() & arguments.keys():
            raise Error(f"{min(twice)} is given twice: by itself, and with -o. Give it once.")
        return given | arguments

    def load(self) -> "Problem":
        from tdlab.mdp.model import Model
        from tdlab.problems.loading import load

        given = self.given()
        given["problem"] = from_python_file(self.problem) or self.problem
        loaded = load(**given)
        if isinstance(loaded, Model) and _lacks_a_goal(loaded):
            complain(f"note: {loaded.name} has no goal. Give one with --terminal ROW,COLUMN.")
        return loaded

    def load_model(self) -> "Model":
        from tdlab.problems.loading import load_model

        return load_model(self.load())


def _lacks_a_goal(model: "Model") -> bool:
    """Whether this is a map where every move loses and nothing ends, such as a MovingAI map."""
    return model.grid is not None and model.reward.max() < 0 and not model.terminated.any()
