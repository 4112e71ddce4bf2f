"""A method's settings as text, for headings."""

from tdlab.methods.method import Method, setting_text


def all_settings(method: Method) -> dict[str, str]:
    """Every setting that has an effect, including those that were left to their defaults."""
    values = method.all_settings()
    if method.default_target is not None:
        values.setdefault("target", method.default_target)
    if not method.learns_q and not method.learns_policy:
        values.setdefault("policy", "uniform")
    return {name: setting_text(value) for name, value in values.items()}
