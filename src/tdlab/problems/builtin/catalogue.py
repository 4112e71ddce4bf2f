"""The book's problems, made with the constructors that users have."""

import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import frozen
from tdlab.base.errors import Error
from tdlab.mdp.geometry import CellKind, Grid
from tdlab.mdp.model import Model
from tdlab.problems.builtin.access_control import access_control
from tdlab.problems.builtin.baird import baird
from tdlab.problems.builtin.blackjack import blackjack
from tdlab.problems.builtin.car_rental import car_rental
from tdlab.problems.builtin.changing_mazes import blocking_maze, shortcut_maze
from tdlab.problems.builtin.jumping_walk import jumping_walk
from tdlab.problems.builtin.lost_sales import lost_sales
from tdlab.problems.builtin.racetrack import racetrack
from tdlab.problems.grids import gridworld, refuse_unused
from tdlab.problems.simulator import Simulator

_CORNERS = """
    G...
    ....
    ....
    ...G
"""
_WINDY = """
    ..........
    ..........
    ..........
    S......G..
    ..........
    ..........
    ..........
"""
_CLIFF = """
    ............
    ............
    ............
    SCCCCCCCCCCG
"""
_MAZE = """
    .......#G
    ..#....#.
    S.#....#.
    ..#......
    .....#...
    .........
"""


def walk(length: int, left: float = -1.0, right: float = 1.0) -> Model:
    """States 1 to `length` between two ends, which pay `left` and `right`. It has one action."""
    length = checks.whole_number("A walk's length", length, 1, 1_000_000)
    pays = {0: checks.number("left", left), length + 1: checks.number("right", right)}
    start = (length + 1) // 2

    def outcomes(state: int) -> dict[str, list[Any]]:
        return {"step": [(0.5, s, pays.get(s, 0), s in pays) for s in (state - 1, state + 1)]}

    kinds: list[CellKind] = ["open"] * (length + 2)
    kinds[0], kinds[start], kinds[-1] = "hole", "start", "goal"
    cells = np.zeros((length + 2, 2), np.int32)
    cells[:, 1] = np.arange(length + 2)
    grid = Grid((tuple(kinds),), frozen(cells), moves=((0, 0),))
    return replace(Model.from_function(outcomes, start, gamma=1), grid=grid)


def gambler(p: float = 0.4, goal: int = 100) -> Model:
    """A state is the capital, an action the stake, and `p` the chance of winning it."""
    p, goal = checks.number("p", p, 0, 1), checks.whole_number("goal", goal, 2, 4096)

    def flip(chance: float, capital: int) -> tuple[float, int, float, bool]:
        return chance, capital, float(capital == goal), capital in (0, goal)

    def outcomes(capital: int) -> dict[int, list[Any]]:
        stakes = range(1, min(capital, goal - capital) + 1)
        return {bet: [flip(p, capital + bet), flip(1 - p, capital - bet)] for bet in stakes}

    return Model.from_function(outcomes, range(1, goal), gamma=1)


def short_corridor() -> Model:
    """States 0 to 2 lead to the goal, 3. In state 1, each action moves the opposite way."""

    def outcomes(state: int) -> dict[str, list[Any]]:
        moves = {"left": -1, "right": 1} if state != 1 else {"left": 1, "right": -1}
        return {a: [(1, max(state + move, 0), -1, state + move == 3)] for a, move in moves.items()}

    # The states look alike, so a policy must be random, and a critic cannot be bootstrapped from.
    own = {"features": frozen(np.ones((4, 1))), "method": "actor-critic", "lam": 1.0}
    return Model.from_function(outcomes, 0, gamma=1, method_settings=own)


def _game_2048() -> Simulator:
    from tdlab.problems.builtin.game_2048 import game_2048  # which builds a table of slides

    return game_2048()


class Builtin(NamedTuple):
    description: str
    build: Callable[..., Model | Simulator]


_shortest_path = partial(gridworld, step=-1, goal=-1, gamma=1)
_windy = partial(_shortest_path, _WINDY, wind=(0, 0, 0, 1, 1, 1, 2, 2, 1, 0))

BUILTINS = {
    "gridworld": Builtin("The 4x4 gridworld (Example 4.1)", partial(_shortest_path, _CORNERS)),
    "car-rental": Builtin("Jack's car rental (Example 4.2)", car_rental),
    "gambler": Builtin("The gambler's problem (Example 4.3)", gambler),
    "blackjack": Builtin("Blackjack (Example 5.1)", blackjack),
    "racetrack": Builtin("The racetrack (Exercise 5.12); track= takes your own", racetrack),
    "walk5": Builtin("The 5-state random walk (Example 6.2)", partial(walk, 5, left=0)),
    "walk19": Builtin("The 19-state random walk (Example 7.1); walkN has N", partial(walk, 19)),
    "windy": Builtin("The windy gridworld (Example 6.5)", _windy),
    "windy-king": Builtin("Windy, with king's moves (Exercise 6.9)", partial(_windy, moves="king")),
    "windy-stochastic": Builtin(
        "Windy, with king's moves and gusts (Exercise 6.10)",
        partial(_windy, moves="king", gusts=True),
    ),
    "cliff": Builtin("Cliff walking (Example 6.6)", partial(_shortest_path, _CLIFF)),
    "dyna-maze": Builtin("The Dyna maze (Example 8.1)", partial(gridworld, _MAZE, gamma=0.95)),
    "blocking-maze": Builtin("The blocking maze (Example 8.2); changed=true", blocking_maze),
    "shortcut-maze": Builtin("The shortcut maze (Example 8.3); changed=true", shortcut_maze),
    "jumping-walk": Builtin("The 1000-state random walk (Example 9.1)", jumping_walk),
    "access-control": Builtin("The access-control queue (Example 10.2)", access_control),
    "baird": Builtin("Baird's counterexample (Figure 11.1)", baird),
    "short-corridor": Builtin("The corridor with switched actions (Example 13.1)", short_corridor),
    "lost-sales": Builtin("Inventory with a lead time and lost sales (Zipkin)", lost_sales),
    "2048": Builtin("The game 2048, with afterstates and n-tuple features", _game_2048),
}


def names_a_builtin(name: str) -> bool:
    return name in BUILTINS or re.fullmatch("walk[0-9]{1,18}", name) is not None


def build_builtin(name: str, options: dict[str, Any]) -> Model | Simulator:
    build = BUILTINS[name].build if name in BUILTINS else partial(walk, int(name[len("walk") :]))
    known = inspect.signature(build).parameters
    for option in options:
        if not known:
            raise Error(f"{name} takes no option {option!r}.")
        checks.one_of(f"option of {name}", option, known)
    problem = replace(build(**options), name=name)
    if isinstance(problem, Model):
        refuse_unused(problem, options)
    return problem
