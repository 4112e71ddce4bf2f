"""Pieces of HTML that the report and the notebook share. Users' text always stays text."""

from collections.abc import Iterable, Sequence
from html import escape

from tdlab.studies.study import Study
from tdlab.views.terminal import number, printable


def text(thing: object) -> str:
    return escape(printable(thing))


def each(tag: str, items: Iterable[object]) -> str:
    """An element for each item that is not None."""
    return "".join(f"<{tag}>{text(item)}</{tag}>" for item in items if item is not None)


def table(headings: Sequence[object], rows: Iterable[Sequence[object]], name: str = "") -> str:
    head = f"<thead><tr>{each('th', headings)}</tr></thead>" if headings else ""
    body = "\n".join(f"<tr>{each('td', row)}</tr>" for row in rows)
    return f'<table class="{name}">{head}<tbody>\n{body}\n</tbody></table>'


def interval(low: float, high: float, digits: int = 5) -> str:
    return f"{number(low, digits)} to {number(high, digits)}" if low <= high else "-"


def ranking(study: Study, most: int) -> str:
    """One group's verdict, and a table of its first settings that agrees with it."""
    records, gaps = study.records(), study.differences[["difference", "low", "high"]].to_numpy()
    rows = []
    for place, at in enumerate(study.ranking[:most], 1):
        record, (gap, low, high) = records[at], gaps[at].tolist()
        cells = [number(record["mean"], 5), interval(record["low"], record["high"])]
        cells += [number(gap, 3), interval(low, high, 3)] if place > 1 else ["", ""]
        if record["diverged"]:
            cells = ["diverged", f"in {record['diverged']:,} of {len(study.seeds):,} runs", "", ""]
        rows.append(["" if study.maximised is None else place, record["setting"], *cells])
    better = {True: " (higher is better)", False: " (lower is better)", None: ""}[study.maximised]
    headings = ["" if study.maximised is None else "rank", "setting", study.measure.title + better]
    headings += ["95% interval", "difference from the first", "95% interval"]
    hidden = len(records) - len(rows)
    return (
        f'<div class="verdict">{each("p", [study.winner])}</div>'
        f'<div class="scroll">{table(headings, rows, "ranking")}</div>'
        + each("p", [f"{hidden:,} more settings are left out." if hidden else None])
    )
