"""From the text of --state-bins to `Bins`."""

from typing import TYPE_CHECKING, Any

from tdlab.base.errors import Error

if TYPE_CHECKING:
    from tdlab.mdp.bins import Bins

_Entry = tuple[Any, float | None, float | None]  # the count or the edges, the low and the high


def parse_bins(texts: list[str]) -> "Bins":
    """Either one text with its entries joined by x, or a NAME=ENTRY for each dimension."""
    from tdlab.mdp.bins import Bins

    if len(texts) == 1 and "=" not in texts[0]:
        entries = [_entry(text) for text in texts[0].split("x")]
        if len(entries) == 1 and isinstance(entries[0][0], int):  # a count for every dimension
            return Bins(entries[0][0], low=entries[0][1], high=entries[0][2])
        cuts, low, high = zip(*entries, strict=True)
        return Bins(cuts, low=low, high=high) if ":" in texts[0] else Bins(cuts)
    named = {name.strip(): text for name, _, text in (it.rpartition("=") for it in texts)}
    if "" in named or len(named) < len(texts):
        raise Error("To repeat --state-bins, name a different dimension each time: NAME=BINS.")
    parts = zip(*map(_entry, named.values()), strict=True)
    by_name = [dict(zip(named, part, strict=True)) for part in parts]
    return Bins(by_name[0], low=by_name[1], high=by_name[2])


def _entry(text: str) -> _Entry:
    try:
        if ":" in text:
            low, high, count = text.split(":")
            return int(count), float(low), float(high)
        if not text.strip() or text.strip().isdecimal():
            return int(text) if text.strip() else None, None, None
        return [float(edge) for edge in text.removesuffix(",").split(",")], None, None
    except ValueError:
        raise Error(
            f"--state-bins cannot read {text!r:.60}. Give each dimension a count (6), a range and "
            "a count (-1:1:6), or edges (-0.5,0,0.5), and join the dimensions with x."
        ) from None
