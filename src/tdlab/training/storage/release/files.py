"""The header of a saved run of version 1 or 2."""

from typing import Any

from tdlab.base.stored import Fields

_UNLIMITED = 2**62


def in_current_layout(header: Fields, arrays: Fields) -> Fields:
    """The same facts where `storage/files.py` looks for them. Migrations then see to the rest."""
    settings = {name: _setting(value) for name, value in header["settings"].items()}
    for place in arrays:
        if (name := place.removeprefix("setting/")) != place:
            settings[name] = {"array": place} if name == "initial" else {"policy": {"array": place}}
    problem, state = header["problem"], header["state"]
    limit = state.get("world.limit", problem["time_limit"])
    return {
        **{name: header[name] for name in ("version", "gamma", "seed", "masks")},
        "method": {"method": [header["method"], settings]},
        "budget": {"record": ["Budget", header["budget"]]},
        "episode_limit": None if limit == _UNLIMITED else limit,
        "state": {name: _tuple(value) for name, value in state.items()},
        "beside": {"origin": {"record": ["Origin", problem]}},
    }


def _setting(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    [(kind, fields)] = value.items()
    return {"record": [kind, {name: _tuple(it) for name, it in fields.items()}]}


def _tuple(value: Any) -> Any:
    return {"tuple": value} if isinstance(value, list) else value
