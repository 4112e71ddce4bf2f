"""Results as compact HTML, which is how a notebook shows them."""

from html import escape

from tdlab.base.display import Displayable
from tdlab.views.terminal import printable


def to_html(result: Displayable) -> str:
    """A result's summary as a fragment of HTML."""
    return f"<pre>{escape(printable(repr(result)))}</pre>"
