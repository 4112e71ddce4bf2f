"""A study as one HTML page that needs nothing else."""

import os
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from html import escape
from importlib import metadata, resources
from string import Template
from typing import Any

from tdlab.base.atomic import atomic
from tdlab.studies.study import Study
from tdlab.views.plots.curves import plot_curves
from tdlab.views.plots.saving import drawn, encoded
from tdlab.views.plots.scores import plot_scores, plot_sensitivity
from tdlab.views.plots.studies import checked, swept_numbers
from tdlab.views.terminal import number, printable

_MOST_ROWS, _MOST_PARAMETERS = 1_000, 3


def write_report(study: Study, path: str | os.PathLike[str], *, command: str | None = None) -> None:
    """Write the study's verdict, pictures and table, and the `command` that reproduces it."""
    template = resources.files("tdlab.views").joinpath("report.html").read_text("utf-8")
    hidden = len(checked(study).settings) - _MOST_ROWS
    page = Template(template).substitute(
        problem=_text(study.problem.name),
        title=_text(study.title),
        verdict=_each("p", [study.winner] if study.winner else []),
        notes=_each("li", study.notes),
        figures="\n".join(_figure(study, *picture) for picture in _pictures(study)),
        measure=_text(study.measure.title),
        better="Higher" if study.maximised else "Lower",
        rows="\n".join(_rows(study)),
        more=_each("p", [f"{hidden:,} more settings are left out."] if hidden > 0 else []),
        command=f"<h2>To reproduce</h2>{_each('pre', [command])}" if command else "",
        version=metadata.version("tdlab"),
    )
    with atomic(path) as temporary:
        temporary.write_text(page, "utf-8", errors="backslashreplace")


def _pictures(study: Study) -> Iterator[tuple[str, Callable[..., Any]]]:
    yield "Learning curves", plot_curves
    for name in list(swept_numbers(study))[:_MOST_PARAMETERS]:
        yield f"Sensitivity to {name}", partial(plot_sensitivity, parameter=name)
    if len(study.settings) > 1:
        yield "Scores", plot_scores


def _figure(study: Study, heading: str, draw: Callable[..., Any]) -> str:
    svg = encoded(drawn(draw, study), "svg")
    source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    return f'<h2>{_text(heading)}</h2>\n<img alt="{_text(heading)}" src="{source}">'


def _rows(study: Study) -> Iterator[str]:
    records, gaps = study.records(), study.differences[["difference", "low", "high"]].to_numpy()
    for rank, at in enumerate(study.ranking[:_MOST_ROWS], 1):
        record, (gap, low, high) = records[at], gaps[at].tolist()
        cells = [number(record["mean"], 5), _span(record["low"], record["high"])]
        cells += [number(gap, 3), _span(low, high, 3)] if rank > 1 else ["", ""]
        if record["diverged"]:
            cells = ["diverged", f"in {record['diverged']:,} of {len(study.seeds):,} runs", "", ""]
        yield f"<tr>{_each('td', [rank, record['setting'], *cells])}</tr>"


def _span(low: float, high: float, digits: int = 5) -> str:
    return f"{number(low, digits)} to {number(high, digits)}" if low <= high else "-"


def _each(tag: str, items: Iterable[object]) -> str:
    return "".join(f"<{tag}>{_text(item)}</{tag}>" for item in items)


def _text(thing: object) -> str:
    return escape(printable(thing))
