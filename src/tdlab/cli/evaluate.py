"""`tdlab evaluate`"""

from typing import Annotated

from typer import Option

from tdlab.cli import options
from tdlab.cli.files import check_outputs, write_tables
from tdlab.cli.method_options import named_policy
from tdlab.cli.options import ProblemOptions
from tdlab.cli.output import working
from tdlab.cli.solve import report


def evaluate(
    source: ProblemOptions,
    policy: Annotated[
        str, Option(metavar="NAME", help="A table, file.py:function, uniform or optimal.")
    ] = "uniform",
    gamma: options.Gamma = None,
    horizon: options.Horizon = None,
    tolerance: options.Tolerance = 1e-6,
    out: options.Out = None,
    out_q: options.OutQ = None,
    plot: options.Plot = None,
    as_json: options.Json = False,
) -> None:
    """Find the exact values of a given policy."""
    from tdlab.planning import evaluation

    check_outputs([source.problem, policy], out, out_q, plot)
    with working("Evaluating"):
        model = source.load_model()
        followed = named_policy(policy, model, gamma)
        result = evaluation.evaluate(
            model, followed, gamma=gamma, horizon=horizon, tolerance=tolerance
        )
        write_tables(result, out, out_q)
    report(result, "policy's", plot, as_json)
