"""The page: its template, style and scripts, with a recording as JSON, in one file."""

import json
from importlib.resources import files
from string import Template

from tdlab.views.explain.labelled import LabelledRecording
from tdlab.views.explain.page_data import page_data

_SCRIPTS = (
    *("text", "rounding", "timeline", "shapes", "values", "grid", "taxi", "plane"),
    *("symbols", "equation", "traces", "diagram", "tree", "diagrams"),
    *("story", "panel", "player"),
)


def page(recording: LabelledRecording) -> str:
    folder = files(__package__) / "assets"

    def read(name: str) -> str:
        return (folder / name).read_text(encoding="utf-8")

    data = json.dumps(page_data(recording), separators=(",", ":"), allow_nan=False)
    return Template(read("page.html")).substitute(
        style=read("page.css"),
        script="\n".join(read(f"{name}.js") for name in _SCRIPTS),
        data=data.replace("<", r"\u003c"),  # so that no label can close its element
    )
