"""`tdlab simulate`"""

from dataclasses import asdict
from typing import Annotated, Any

from typer import Option

from tdlab.cli import options
from tdlab.cli.method_options import named_policy
from tdlab.cli.options import ProblemOptions, option
from tdlab.cli.output import say, say_json, working

_FORMS = "uniform, optimal, a table, a saved run (.tdlab), or file.py:function."


def simulate(
    source: ProblemOptions,
    policy: Annotated[str, Option(help=f"One of: {_FORMS}", metavar="NAME")] = "uniform",
    against: Annotated[
        str | None, option("A second policy, to run on the same random numbers.", "NAME")
    ] = None,
    episodes: Annotated[int, Option(help="How many to run.", metavar="N")] = 100,
    horizon: Annotated[int | None, option("The most steps in an episode.", "N")] = None,
    gamma: options.Gamma = None,
    average: options.Average = False,
    seed: options.Seed = None,
    as_json: options.Json = False,
) -> None:
    """Score a policy by running it, or compare two."""
    from tdlab.training.simulating import simulate as simulated
    from tdlab.training.train import load_run

    def read(text: str) -> Any:
        if text.endswith(".tdlab"):
            return load_run(text, problem).policy
        return named_policy(text, problem, gamma, average or None)

    with working("Simulating"):
        problem = source.load()
        score = simulated(
            problem,
            read(policy),
            against=None if against is None else read(against),
            episodes=episodes,
            seed=seed or 0,
            horizon=horizon,
            gamma=gamma,
            average=average or None,
        )
    if as_json:
        say_json({"problem": problem.name} | asdict(score))
    else:
        say(f"{problem.name}: {policy}", *str(score).splitlines())
