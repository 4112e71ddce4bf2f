"""Adds to the site the pages that docs/ does not hold: the README, the changelog and the API."""

import inspect
import re
from pathlib import Path

from mkdocs.structure.files import File

import tdlab

ROOT = Path(__file__).parents[1]
SECTIONS = {
    "training": "Learning",
    "methods": "Methods",
    "parts": "Schedules and representations",
    "problems": "Problems",
    "mdp": "Models and policies",
    "planning": "Exact answers",
    "studies": "Studies",
    "logs": "Logs",
    "views": "Plots and pages",
    "base": "Errors and intervals",
}


def reference() -> str:
    entries = {package: [] for package in SECTIONS}
    for name in sorted(tdlab.__all__, key=lambda it: (not it.islower(), it)):
        thing = getattr(tdlab, name)
        entry = f"::: {thing.__module__}.{thing.__name__}"
        if inspect.isclass(thing):  # only what has a docstring of its own is public
            own = [it for it, member in vars(thing).items() if it[0] != "_" and _documented(member)]
            is_method = issubclass(thing, tdlab.Method)
            entry += f"\n    options:\n      members: {[] if is_method else own}"
        entries[thing.__module__.split(".")[1]].append(entry)
    parts = [part for it, title in SECTIONS.items() for part in (f"## {title}", *entries[it])]
    return "\n\n".join(["# API reference", "Every name here is an attribute of `tdlab`.", *parts])


def _documented(member: object) -> bool:
    return (inspect.isroutine(member) or isinstance(member, property)) and bool(member.__doc__)


def on_files(files, config):
    pages = {
        name: (ROOT / source).read_text("utf-8").replace("](docs/", "](")
        for name, source in [("index.md", "README.md"), ("changelog.md", "CHANGELOG.md")]
    }
    for name, content in (pages | {"reference.md": reference()}).items():
        files.append(File.generated(config, name, content=content))
    return files


def on_page_markdown(markdown, **_):
    """The site holds no source files, so a link to one becomes its path."""
    markdown = markdown.replace("](CHANGELOG.md)", "](changelog.md)")
    return re.sub(r"\[[^]]*\]\((?:\.\./)?((?:src|examples|benchmarks)/[^)]*)\)", r"`\1`", markdown)
