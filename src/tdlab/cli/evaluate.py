"""`tdlab evaluate`"""

from typing import Annotated, Any

from typer import Option

from tdlab.cli import options
from tdlab.cli.files import check_outputs, write_tables
from tdlab.cli.options import ProblemOptions
from tdlab.cli.output import working
from tdlab.cli.parsing import from_python_file
from tdlab.cli.solve import report


def evaluate(
    source: ProblemOptions,
    policy: Annotated[
        str, Option(metavar="NAME", help="A table, file.py:function, uniform or optimal.")
    ] = "uniform",
    gamma: options.Gamma = None,
    horizon: options.Horizon = None,
    average: options.Average = False,
    tolerance: options.Tolerance = 1e-6,
    out: options.Out = None,
    out_q: options.OutQ = None,
    plot: options.Plot = None,
    as_json: options.Json = False,
) -> None:
    """Find the exact values of a given policy."""
    from tdlab.planning import evaluation, solving
    from tdlab.planning.options import refuse_time_limit

    refuse_time_limit(source.given())
    check_outputs([source.problem, policy], out, out_q, plot)
    with working("Evaluating"):
        model = source.load_model()
        asked: dict[str, Any] = {
            "gamma": gamma,
            "horizon": horizon,
            "average": average or None,
            "tolerance": tolerance,
        }
        if policy == "optimal":
            followed: Any = solving.solve(model, **asked).policy
        else:
            followed = from_python_file(policy) or policy
        result = evaluation.evaluate(model, followed, **asked)
        write_tables(result, out, out_q, every_action=True)
    report(result, "policy's", plot, as_json)
