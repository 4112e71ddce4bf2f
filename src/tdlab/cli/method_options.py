"""The options that say which methods to run. Where a command compares, each may be a list."""

from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tdlab.base.errors import Error
from tdlab.cli.options import CommaList, option
from tdlab.cli.parsing import bounds, from_python_file, key_values, listed

if TYPE_CHECKING:
    from tdlab.methods.method import Method
    from tdlab.problems.loading import Problem

_COUNTS = "n", "planning", "tilings", "bins"
_NOT_SWEPT = "method", "low", "high", "others"
List = CommaList | None


@dataclass(frozen=True)
class MethodOptions:
    """The `problem`, which `fit` lacks, decides the default method and what `optimal` is."""

    method: Annotated[List, option("See `tdlab list`; or file.py:YourRule.", "NAME")] = None
    n: Annotated[List, option("The steps in an n-step return.", "COUNT")] = None
    alpha: Annotated[
        List,
        option("The step size: 0.1, linear:0.5:0, exponential:1:0.01 or visits:0.7.", "RATE"),
    ] = None
    epsilon: Annotated[List, option("The chance of a random action.", "RATE")] = None
    temperature: Annotated[List, option("Explore by softmax instead.", "RATE")] = None
    lam: Annotated[List, option("The traces' lambda.", "X")] = None
    trace: Annotated[List, option("accumulating, replacing or true-online.", "KIND")] = None
    sigma: Annotated[List, option("The sigma of q-sigma.", "X")] = None
    planning: Annotated[List, option("Planning updates for each step.", "N")] = None
    kappa: Annotated[List, option("The exploration bonus of Dyna-Q+.", "X")] = None
    beta: Annotated[List, option("Gradient TD's second step size.", "RATE")] = None
    form: Annotated[List, option("Gradient TD: tdc or gtd2.", "KIND")] = None
    actor_alpha: Annotated[List, option("Actor-critic: the actor's step size.", "RATE")] = None
    visits: Annotated[List, option("Monte Carlo: first or every.", "KIND")] = None
    sampling: Annotated[List, option("Monte Carlo: weighted or ordinary.", "KIND")] = None
    exploring_starts: Annotated[bool, Option("--exploring-starts", help="Monte Carlo ES.")] = False
    centring: Annotated[List, option("Learn the values' shared offset apart.", "yes|no")] = None
    restarts: Annotated[List, option("Go back to states that were seen.", "yes|no")] = None
    average_step: Annotated[List, option("The average's step size, over alpha.", "X")] = None
    initial: Annotated[List, option("The first estimates.", "X")] = None
    policy: Annotated[str | None, option("Follow uniform, optimal, or a file.", "NAME")] = None
    target: Annotated[str | None, option("Learn about this policy, or greedy.", "NAME")] = None
    features: Annotated[
        List, option("Linear values: fourier:5, polynomial:3, or file.py:name.", "KIND")
    ] = None
    network: Annotated[List, option("A network's hidden units: 128, or 64x64.", "UNITS")] = None
    tilings: Annotated[List, option("Tile coding: the number of tilings.", "N")] = None
    bins: Annotated[List, option("Tiles across each dimension: 8, or 8x4.", "N")] = None
    low: Annotated[str | None, option("The features' lower bounds: -1,,0 keeps one.", "X,Y")] = None
    high: Annotated[str | None, option("The features' upper bounds.", "X,Y")] = None
    others: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any other setting.")
    ] = None

    def given(self) -> bool:
        return bool(self._given())

    def grid(
        self, problem: "Problem | None", gamma: float | None, average: bool | None = None
    ) -> dict[str, list[Any]]:
        """The values of each parameter that was given."""
        given, grid = self._given(), key_values(self.others, listed)
        for name in grid.keys() & {*given, *_NOT_SWEPT}:
            own = f"--{name.replace('_', '-')}"
            raise Error(f"Give {name} with {own} alone, and not with --set.")
        for name in [name for name in given if name not in _NOT_SWEPT]:
            text = given[name]
            if name in ("policy", "target"):
                grid[name] = [named_policy(text, problem, gamma, average)]
            elif name == "features":
                grid[name] = [self._features(each.strip()) for each in text.split(",")]
            elif name == "network":
                grid[name] = [_network(each.strip()) for each in text.split(",")]
            else:
                grid[name] = [True] if text is True else listed(text)
            if name in _COUNTS and ":" in text:  # a range of counts takes the nearest whole numbers
                whole = (round(it) if isinstance(it, float) else it for it in grid[name])
                grid[name] = list(dict.fromkeys(whole))
        if "sigma" in given and grid.get("n", [1]) == [1]:
            raise Error("With n=1, Q(sigma) is Expected Sarsa whatever sigma is. Give --n too.")
        return grid

    def bases(self, problem: "Problem | None", average: bool | None = None) -> list["Method"]:
        """The methods, before the grid's values are put in."""
        from tdlab.parts.tiles import Tiles
        from tdlab.training.task import method_for

        names = [name.strip() for name in (self.method or "").strip(", ").split(",")]
        named = [from_python_file(name) or name or None for name in names]
        settings = [*self._given(), *key_values(self.others, str)]
        methods = [method_for(each, problem, average, settings) for each in named]
        if (self.low is None and self.high is None) or self.features:
            return methods
        tiles = Tiles(low=bounds(self.low), high=bounds(self.high))
        return [replace(method, tiles=tiles) for method in methods]

    def methods(
        self, problem: "Problem | None", gamma: float | None, average: bool | None = None
    ) -> list["Method"]:
        from tdlab.studies.settings import expand

        settings = expand(self.bases(problem, average), self.grid(problem, gamma, average))
        return [setting.method for setting in settings]

    def one(
        self, problem: "Problem | None", gamma: float | None, average: bool | None = None
    ) -> "Method":
        first, *others = self.methods(problem, gamma, average)
        if others:
            raise Error("This command runs one method. To try several values, use `tdlab compare`.")
        return first

    def _given(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: it for name, it in values.items() if it not in (None, False, [])}

    def _features(self, text: str) -> Any:
        from tdlab.parts.bases import Fourier, Polynomial

        kind, _, order = text.lower().partition(":")
        if basis := {"fourier": Fourier, "polynomial": Polynomial}.get(kind):
            if not order.isdecimal():
                raise Error(f"Give the order of the basis, as in --features {kind}:5.")
            return basis(int(order), bounds(self.low), bounds(self.high))
        if (own := from_python_file(text)) is None:
            raise Error(f"--features takes fourier:5, polynomial:3 or file.py:name, not {text!r}.")
        if self.low is not None or self.high is not None:
            raise Error("--low and --high are for tiles, fourier and polynomial. Leave them out.")
        return own


def _network(text: str) -> Any:
    from tdlab.parts.network.settings import Network

    if not all(map(str.isdecimal, layers := text.lower().split("x"))):
        raise Error(f"--network takes the units of each layer, as 128 or 64x64, not {text!r}.")
    return Network(tuple(map(int, layers)))


def named_policy(
    text: str, problem: "Problem | None", gamma: float | None, average: bool | None = None
) -> Any:
    if text != "optimal" or problem is None:
        return from_python_file(text) or text
    from tdlab.planning.solving import solve

    return solve(problem, gamma=gamma, average=average).policy
