"""`tdlab fit`"""

from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tdlab.base.errors import Error
from tdlab.cli import options
from tdlab.cli.files import check_outputs, write_plot, write_tables
from tdlab.cli.method_options import MethodOptions
from tdlab.cli.options import ColumnOptions, option
from tdlab.cli.output import by_state, say, say_json, say_notes, working
from tdlab.cli.parsing import from_python_file
from tdlab.cli.state_bins import parse_bins
from tdlab.views.terminal import frame_table

if TYPE_CHECKING:
    from tdlab.logs.result import Fit

_FACTS = (
    *("method", "gamma", "costs", "start_value", "low", "high", "behaviour_value", "improves"),
    *("verdict", "held_out", "passes", "notes"),
)


@dataclass(frozen=True, kw_only=True)
class LogOptions(ColumnOptions):
    log: Annotated[str, Argument(help="A CSV or xlsx file, a row for each step.")]
    truncated: Annotated[str | None, option("The column that flags cuts.", "COLUMN")] = None
    episode: Annotated[str | None, option("The episode's column, or several.", "COLUMN")] = None
    step: Annotated[str | None, option("The column that orders an episode.", "COLUMN")] = None
    behaviour_probability: Annotated[
        str | None, option("The column with each action's chance.", "COLUMN")
    ] = None
    endings: Annotated[
        bool | None, option("Whether the states that no row leaves end episodes.")
    ] = None
    done_at_limit: Annotated[
        bool | None, option("Whether a time limit also sets the ending flag.")
    ] = None
    terminal: Annotated[list[str] | None, option("A state that ends episodes.", "STATE")] = None
    start: Annotated[list[str] | None, option("A start state. May be repeated.", "STATE")] = None
    state_bins: options.StateBins = None

    def given(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        values["state_bins"] = parse_bins(self.state_bins) if self.state_bins else None
        return {name: value for name, value in values.items() if value is not None}


def fit(
    source: LogOptions,
    chosen: MethodOptions,
    gamma: Annotated[float | None, option("The discount. Default: 0.99.")] = None,
    greedy: Annotated[
        bool, Option("--greedy", help="Take the best actions, however few rows they rest on.")
    ] = False,
    min_count: Annotated[
        int | None, option("The rows an action needs to be chosen. Default: 10.")
    ] = None,
    passes: Annotated[int | None, option("Replays for --method. Default: to convergence.")] = None,
    seed: options.Seed = None,
    out: options.Out = None,
    out_q: options.OutQ = None,
    plot: options.Plot = None,
    as_json: options.Json = False,
) -> None:
    """Learn from a log, and say how far it supports the answer.

    The policy gives an action only where the log supports a change. A blank action means: go on as
    before. With --policy FILE, or --policy behaviour, it estimates that policy's value instead.
    With --method, it replays the log through that learner.
    """
    from tdlab.logs import fitting

    check_outputs([source.log, chosen.policy, chosen.target], out, out_q, plot)
    learner = replace(chosen, policy=None)
    if learner.given() and not learner.method:
        raise Error("The settings of a learner need one to replay the log. Add --method.")
    with working("Fitting") as progress:
        how: dict[str, Any] = {"gamma": gamma, "greedy": greedy, "passes": passes, "seed": seed}
        how["min_count"] = min_count
        how["policy"] = chosen.policy and (from_python_file(chosen.policy) or chosen.policy)
        how["method"] = learner.one(None, gamma) if learner.method else None
        fitted = fitting.fit(progress=progress, **source.given(), **how)
        if out or out_q:
            _refuse_unlogged_actions(fitted)
        write_tables(fitted, out, out_q, every_action=True)
    write_plot(fitted, plot)
    if as_json:
        say_json(json_result(fitted))
    else:
        _describe(fitted)


def _refuse_unlogged_actions(fitted: "Fit") -> None:
    """A fit has only the logged pairs, so its tables would show another policy than the given."""
    incomplete = fitted.changed & (fitted.pairs.total(fitted.policy.weights) < 1 - 1e-6)
    for state in incomplete.nonzero()[0].tolist():
        raise Error(
            f"In state {fitted.pairs.states[state]!r} the policy takes an action that was never "
            "logged there, so it cannot be written. Leave out --out and --out-q."
        )


def json_result(fitted: "Fit") -> dict[str, Any]:
    result: dict[str, Any] = {"log": fitted.name} | {name: getattr(fitted, name) for name in _FACTS}
    result |= {"behaviour_low": fitted.behaviour.low, "behaviour_high": fitted.behaviour.high}
    result |= {"gain": vars(fitted.gain), "coverage": vars(fitted.coverage)} | by_state(fitted)
    seen = zip(result["values"].items(), fitted.policy.seen, strict=True)
    return result | {
        "values": dict(item for item, is_seen in seen if is_seen),
        "changed": list(map(fitted.pairs.states.text, fitted.changed.nonzero()[0].tolist())),
        "probabilities": {
            state: chances if any(chances.values()) else {}
            for state, chances in _by_pair(fitted, fitted.policy.weights).items()
        },
        "counts": _by_pair(fitted, fitted.pair_counts),
    }


def _by_pair(fitted: "Fit", numbers: Any) -> dict[str, dict[str, Any]]:
    pairs = fitted.pairs
    result: dict[str, dict[str, Any]] = {}
    columns = pairs.state.tolist(), pairs.action.tolist(), numbers.tolist()
    for state, action, number in zip(*columns, strict=True):
        result.setdefault(pairs.states.text(state), {})[pairs.actions.text(action)] = number
    return result


def _describe(fitted: "Fit") -> None:
    seen, passes = fitted.coverage, f", passes {fitted.passes:,}" if fitted.passes else ""
    sizes = {"row": seen.rows, "episode": seen.episodes, "state": seen.states}
    counted = ", ".join(f"{size:,} {noun}{'s' * (size != 1)}" for noun, size in sizes.items())
    say(
        f"{fitted.name}: {counted}, gamma {fitted.gamma:.15g}, {fitted.method} policy{passes}",
        "",
    )
    worth = f"in-sample {'cost' if fitted.costs else 'value'}"
    table = fitted.table().rename(columns={"value": worth})
    changes_first = (~fitted.changed[fitted.policy.seen]).argsort(kind="stable")
    say(frame_table(table.iloc[changes_first], 5), "", *fitted.summary())
    say_notes(fitted.notes)
