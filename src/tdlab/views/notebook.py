"""Results as compact HTML, which is how a notebook shows them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tdlab.base.display import Displayable
from tdlab.base.errors import Error, counted
from tdlab.logs.result import Fit
from tdlab.planning.solution import Evaluation
from tdlab.studies.study import Study
from tdlab.training.run import Run
from tdlab.views.markup import each, ranking, table, text
from tdlab.views.settings import all_settings
from tdlab.views.subject import Subject
from tdlab.views.terminal import number
from tdlab.views.words import in_words

if TYPE_CHECKING:
    import pandas as pd

_MOST_SETTINGS, _MOST_STATES = 10, 8
# No colours of its own, so that it suits light and dark themes.
_STYLE = """<style>
.tdlab { max-width: 60em; overflow-wrap: anywhere; }
.tdlab p { margin: 0.35em 0; }
.tdlab .scroll { overflow-x: auto; }
.tdlab table { margin: 0.35em 0; border-collapse: collapse; table-layout: auto; }
.tdlab th, .tdlab td { padding: 0.2em 0.7em; text-align: right; overflow-wrap: normal; }
.tdlab .ranking td:not(:nth-child(2)) { white-space: nowrap; }
.tdlab .facts td, .tdlab .ranking :is(th, td):nth-child(2) { text-align: left; }
.tdlab .facts td:last-child { font-weight: bold; }
</style>"""


def to_html(result: Displayable) -> str:
    """Summarise a result as a fragment of HTML, with its scores and notes.

    A notebook shows this when a result is the value of a cell.

    Parameters
    ----------
    result : Solution, Evaluation, Run, Fit or Study

    Returns
    -------
    str

    Examples
    --------
    >>> "<td>-13</td>" in tdlab.to_html(tdlab.solve("cliff"))
    True
    """
    for kind, summarise in _SUMMARIES.items():
        if isinstance(result, kind):
            notes = each("p", (f"Note: {note}" for note in result.notes))
            return f'{_STYLE}<div class="tdlab">{summarise(result)}{notes}</div>'
    raise Error(
        f"This shows what solve, evaluate, train, fit or compare returns, not {result!r:.60}."
    )


def _run(run: Run) -> str:
    settings = ", ".join(map("=".join, all_settings(run.method).items()))
    length = f"{counted(run.steps, 'step')} in {counted(run.episode_count, 'episode')}"
    head = _heading(f"{run.method.name} on {run.problem.name}", f"{length}, seed {run.seed}")
    return head + each("p", [settings]) + each("p", run.summary())


def _evaluation(result: Evaluation) -> str:
    worth = "cost" if result.sign < 0 else "value"
    if result.average:
        worth = f"average {'cost' if result.sign < 0 else 'reward'} per step"
    facts = [(f"{worth} from the start", number(result.start_value))]
    facts.append(("error at most", number(result.error_bound, 1)))
    head = _heading(Subject(result).title, counted(len(result.pairs.states), "state"))
    return (
        head
        + table([], facts, "facts")
        + _first_states(in_words(result.table(), result)[result.model.live])
    )


def _fit(fit: Fit) -> str:
    head = _heading(Subject(fit).title, counted(fit.coverage.rows, "row"))
    states = fit.table().iloc[
        :, : len(fit.pairs.states.columns) + len(fit.pairs.actions.columns) + 1
    ]
    return head + each("p", fit.summary()) + _first_states(states, "as before")


def _study(study: Study) -> str:
    parts = [_heading(study.title, study.shared)]
    for group in study.groups:
        parts += [_heading(group.name)] if len(study.groups) > 1 else []
        parts.append(ranking(group, _MOST_SETTINGS))
    return "".join(parts)


def _heading(title: str, remark: str = "") -> str:
    return f"<p><b>{text(title)}</b>{'. ' * bool(remark)}{text(remark)}</p>"


def _first_states(states: "pd.DataFrame", no_action: str = "-") -> str:
    rows: Iterable[Sequence[Any]] = states.head(_MOST_STATES).itertuples(index=False)
    shown = table(
        list(states.columns),
        ([no_action if cell is None else number(cell, 5) for cell in row] for row in rows),
    )
    hidden = len(states) - _MOST_STATES
    more = f"and {counted(hidden, 'more state')}: see .table()" if hidden > 0 else None
    return f'<div class="scroll">{shown}</div>{each("p", [more])}'


_SUMMARIES: dict[Any, Any] = {Run: _run, Evaluation: _evaluation, Fit: _fit, Study: _study}
