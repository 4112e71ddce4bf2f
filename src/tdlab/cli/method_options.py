"""The options that say which methods to run. Where a command compares, each may be a list."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tdlab.base.errors import Error
from tdlab.cli.options import option
from tdlab.cli.parsing import bounds, from_python_file, key_values, listed

if TYPE_CHECKING:
    from tdlab.methods.method import Method
    from tdlab.problems.loading import Problem

_LISTS = (
    *("n", "alpha", "epsilon", "temperature", "lam", "trace", "sigma", "planning"),
    *("visits", "sampling", "initial", "tilings", "bins"),
)
_COUNTS = "n", "planning", "tilings", "bins"


@dataclass(frozen=True)
class MethodOptions:
    """The `problem`, which `fit` lacks, decides the default method and what `optimal` is."""

    method: Annotated[str | None, option("See `tdlab list`; or file.py:YourRule.", "NAME")] = None
    n: Annotated[str | None, option("The steps in an n-step return.", "COUNT")] = None
    alpha: Annotated[
        str | None,
        option("The step size: 0.1, linear:0.5:0, exponential:1:0.01 or visits:0.7.", "RATE"),
    ] = None
    epsilon: Annotated[str | None, option("The chance of a random action.", "RATE")] = None
    temperature: Annotated[str | None, option("Explore by softmax instead.", "RATE")] = None
    lam: Annotated[str | None, option("The traces' lambda.", "X")] = None
    trace: Annotated[str | None, option("accumulating, replacing or true-online.", "KIND")] = None
    sigma: Annotated[str | None, option("The sigma of q-sigma.", "X")] = None
    planning: Annotated[str | None, option("Planning updates for each step.", "N")] = None
    visits: Annotated[str | None, option("Monte Carlo: first or every.", "KIND")] = None
    sampling: Annotated[str | None, option("Monte Carlo: weighted or ordinary.", "KIND")] = None
    exploring_starts: Annotated[bool, Option("--exploring-starts", help="Monte Carlo ES.")] = False
    initial: Annotated[str | None, option("The first estimates.", "X")] = None
    policy: Annotated[str | None, option("Follow uniform, optimal, or a file.", "NAME")] = None
    target: Annotated[str | None, option("Learn about this policy, or greedy.", "NAME")] = None
    tilings: Annotated[str | None, option("Tile coding: the number of tilings.", "N")] = None
    bins: Annotated[str | None, option("Tiles across each dimension: 8, or 8x4.", "N")] = None
    low: Annotated[str | None, option("The tiles' lower bounds: -1,,0 keeps one.", "X,Y")] = None
    high: Annotated[str | None, option("The tiles' upper bounds.", "X,Y")] = None
    others: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any other setting.")
    ] = None

    def given(self) -> bool:
        return any(vars(self).values())

    def grid(self, problem: "Problem | None", gamma: float | None) -> dict[str, list[Any]]:
        """The values of each parameter that was given."""
        grid = {name: listed(text) for name in _LISTS if (text := getattr(self, name)) is not None}
        for name in grid.keys() & _COUNTS:
            if ":" in getattr(self, name):  # a range of counts takes the nearest whole numbers
                whole = (round(it) if isinstance(it, float) else it for it in grid[name])
                grid[name] = list(dict.fromkeys(whole))
        for name in "policy", "target":
            if (text := getattr(self, name)) is not None:
                grid[name] = [named_policy(text, problem, gamma)]
        if self.exploring_starts:
            grid["exploring_starts"] = [True]
        return grid | key_values(self.others, listed)

    def bases(self, problem: "Problem | None") -> list["Method"]:
        """The methods, before the grid's values are put in."""
        from tdlab.parts.tiles import Tiles
        from tdlab.training.task import as_method, space_of

        names = [name.strip() for name in (self.method or "").strip(", ").split(",")]
        space: Any = None if problem is None else space_of(problem)
        methods = [as_method(from_python_file(name) or name or None, space) for name in names]
        if self.low is None and self.high is None:
            return methods
        tiles = Tiles(low=bounds(self.low), high=bounds(self.high))
        return [replace(method, tiles=tiles) for method in methods]

    def methods(self, problem: "Problem | None", gamma: float | None) -> list["Method"]:
        from tdlab.studies.settings import expand

        return [
            setting.method for setting in expand(self.bases(problem), self.grid(problem, gamma))
        ]

    def one(self, problem: "Problem | None", gamma: float | None) -> "Method":
        first, *others = self.methods(problem, gamma)
        if others:
            raise Error("This command runs one method. To try several values, use `tdlab compare`.")
        return first


def named_policy(text: str, problem: "Problem | None", gamma: float | None) -> Any:
    if text != "optimal" or problem is None:
        return from_python_file(text) or text
    from tdlab.planning.solving import solve

    return solve(problem, gamma=gamma).policy
