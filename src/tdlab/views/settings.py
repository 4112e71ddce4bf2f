"""A method's settings as text, for headings."""

from tdlab.mdp.space import Space
from tdlab.methods.method import Method, setting_text
from tdlab.parts.tiles import Tiles


def all_settings(method: Method, space: Space) -> dict[str, str]:
    """Every setting that has an effect, including those that were left to their defaults."""
    values = {name: getattr(method, name) for name in method.setting_names()}
    implied = {
        "policy": None if method.learns_q else "uniform",
        "target": method.default_target,
        "tiles": None if space.tabular else Tiles(),
    }
    values |= {name: it for name, it in implied.items() if values.get(name) is None}
    return {name: setting_text(value) for name, value in values.items() if value is not None}
