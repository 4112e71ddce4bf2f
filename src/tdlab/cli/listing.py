"""`tdlab list`"""

from tdlab.cli.options import Json
from tdlab.cli.output import say, say_json
from tdlab.views.terminal import table

_GYMNASIUM = {
    "Taxi-v4": "From its table, scored exactly",
    "FrozenLake-v1": "From its table, on any map, scored exactly",
    "FrozenLake8x8-v1": "From its table, scored exactly",
    "CliffWalking-v1": "From its table, scored exactly",
    "CliffWalkingSlippery-v1": "From its table, scored exactly",
    "Blackjack-v1": "From a model of its rules, scored exactly",
    "MountainCar-v0": "A compiled simulator, with tile coding",
    "CartPole-v1": "A compiled simulator, with tile coding",
}


def listing(as_json: Json = False) -> None:
    """Show the problems and the methods."""
    from tdlab.methods.method import REGISTRY
    from tdlab.problems.builtin.catalogue import BUILTINS

    problems = {name: builtin.description for name, builtin in BUILTINS.items()} | _GYMNASIUM
    methods = {
        name: (cls.__doc__ or "").partition("\n")[0] for name, cls in sorted(REGISTRY.items())
    }
    if as_json:
        say_json({"problems": problems, "methods": methods})
        return
    say(table(["problem", ""], problems.items()))
    say("Any other Gymnasium id runs through its own step. A table or a grid map is a problem too.")
    say("", table(["method", ""], methods.items()))
