"""The pickled studies of tdlab 0.1.0, which had one problem, one discount and one quantity."""

from tdlab.base.stored import Fields
from tdlab.methods.method import setting_text
from tdlab.training.storage.pending import Pending

_KINDS = {"return": "reward", "value": "value", "rms": "error", "start-error": "error"}


def measure(old: Fields) -> Fields:
    """A `maximised` of None stood for an amount of reward."""
    name = old["name"]
    return {
        **{field: old[field] for field in ("name", "title", "axis")},
        "maximised": old["maximised"] is not False,
        "final": name in ("episodes", "value"),
        "read_at": "checkpoints" if name == "value" else "episodes",
        "kind": _KINDS.get(name, "count"),
    }


def study(old: Fields) -> Fields:
    runs, name = old["_runs"], old["measure"].name
    results = {
        "facts": runs[..., 1:],
        "scores": {name: runs[..., 0]},
        "moments": {name: old["_moments"]},
    }
    settings = [
        {
            **{field: getattr(setting, field) for field in ("method", "parameters", "suffix")},
            "texts": {key: setting_text(value) for key, value in setting.parameters.items()},
            **{field: old[field] for field in ("problem", "gamma")},
        }
        for setting in old["settings"]
    ]
    return {
        **{field: old[field] for field in ("seeds", "budget", "measure")},
        "settings": [Pending("Setting", 3, fields) for fields in settings],
        "results": Pending("StudyResults", 3, results),
        "caveats": old.get("_caveats", ()),
    }
