"""A study as one HTML page that needs nothing else."""

import os
from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from importlib import metadata, resources
from string import Template
from typing import Any

from tdlab.base.atomic import atomic
from tdlab.studies.study import Study
from tdlab.views.markup import each, ranking, table, text
from tdlab.views.plots.curves import plot_curves
from tdlab.views.plots.saving import drawn, encoded
from tdlab.views.plots.scores import plot_scores, plot_sensitivity
from tdlab.views.plots.studies import checked, swept_numbers
from tdlab.views.terminal import number

_MOST_ROWS, _MOST_PARAMETERS, _MOST_QUANTITIES = 1_000, 3, 8
_MOST_GROUPS_DRAWN = 12


def write_report(study: Study, path: str | os.PathLike[str], *, command: str | None = None) -> None:
    """Write a study as one HTML page: its verdict, notes, table, pictures and full settings.

    Parameters
    ----------
    study : Study
    path : str or path
    command : str, default None
        A command that reproduces the study, to show at the end.

    Examples
    --------
    >>> study = tdlab.compare("walk19", tdlab.TD(), alpha=[0.1, 0.5], episodes=10, seeds=6)
    >>> tdlab.write_report(study, "report.html", command="python my_study.py")
    """
    template = resources.files("tdlab.views").joinpath("report.html").read_text("utf-8")
    groups = checked(study).groups
    sections = (
        _section(group, is_alone=len(groups) == 1, has_pictures=at < _MOST_GROUPS_DRAWN)
        for at, group in enumerate(groups)
    )
    page = Template(template).substitute(
        name=text(study.name),
        title=text(study.title),
        shared=text(study.shared),
        notes=each("li", study.notes),
        sections="\n".join(sections),
        settings=_full_settings(study),
        command=f"<h2>To reproduce</h2>{each('pre', [command])}" if command else "",
        version=metadata.version("tdlab"),
    )
    with atomic(path) as temporary:
        temporary.write_text(page, "utf-8", errors="backslashreplace")


def _section(group: Study, *, is_alone: bool, has_pictures: bool) -> str:
    heading = each("h2", ["Results" if is_alone else group.name])
    pictures = [_figure(*picture) for picture in _pictures(group)] if has_pictures else []
    return "\n".join([heading, ranking(group, _MOST_ROWS), *pictures])


def _pictures(study: Study) -> Iterator[tuple[str, Callable[..., Any], Study]]:
    yield "Learning curves", plot_curves, study
    for quantity in study.quantities[1:_MOST_QUANTITIES]:
        yield f"Curves of {quantity}", plot_curves, study.by(quantity)
    for name in list(swept_numbers(study))[:_MOST_PARAMETERS]:
        yield f"Sensitivity to {name}", partial(plot_sensitivity, parameter=name), study
    if len(study.settings) > 1:
        yield "Scores", plot_scores, study


def _figure(heading: str, draw: Callable[..., Any], study: Study) -> str:
    svg = encoded(drawn(draw, study), "svg")
    source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    return f'<h3>{text(heading)}</h3>\n<img alt="{text(heading)}" src="{source}">'


def _full_settings(study: Study) -> str:
    """Each row's label, and all that it ran with."""
    records = study.full_settings.iloc[study.ranking[:_MOST_ROWS]].to_dict("records")
    rows = []
    for record in records:
        label, cells = record.pop("setting"), {name: number(it) for name, it in record.items()}
        rows.append([label, ", ".join(f"{name}={it}" for name, it in cells.items() if it != "-")])
    return table([], rows, "settings")
