"""Which row of a table is its header, and which column plays which role."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tdlab.base.errors import Error, did_you_mean
from tdlab.files.cells import is_number
from tdlab.files.sources import TableSource

# The roles that a reader wants. Each has the user's name or names for its columns, None to look
# for the usual headers, or False if no column is to have the role.
Wanted = Mapping[str, Any]

NUMERIC_ROLES = "probability", "reward", "cost", "behaviour_probability", "step"
_SPELLINGS = {  # besides the role's own name and its plural
    "state": "s from source fromstate statefrom idstatefrom currentstate stateid idstate "
    "obs observation observations",
    "action": "a act acts decision choice actionid idaction",
    "next_state": "s' sp s2 snext nexts next to destination successor tostate stateto idstateto "
    "state' statenext newstate nextstateid nextobs nextobservation nextobservations",
    "probability": "p pr prob probs probabilities proba chance transitionprobability "
    "transitionprob",
    "reward": "r rew rews payoff profit immediatereward",
    "cost": "immediatecost",
    "terminated": "done dones terminal terminals termination terminations isdone isterminal "
    "isterminated terminates ended",
    "truncated": "istruncated truncation truncations timeout timeouts timelimittruncated",
    "episode": "ep episodeid idepisode trajectory trajectoryid",
    "step": "t timestep",
    "behaviour_probability": "behaviorprobability behaviourprob behaviorprob propensity "
    "actionprobability actionprob",
}
# One part of a state, such as s_x or x_from, and what its next value has in place of that word.
_STATE_WORD = r"(?:s|state|obs|observation|from|current|old)"
_STATE_PART = re.compile(rf"{_STATE_WORD}(?:[\W_]+|(?=\d))(.+)|(.+?)[\W_]+{_STATE_WORD}", re.I)
_NEXT_WORDS = "next", "new", "to", "sp", "s2", "sprime", "snext", "nexts", "statenext", "stateprime"


class Preferred(tuple[str, ...]):
    """In `Wanted`: columns to take if the table has them all. If not, it counts as None."""


def key(header: object) -> str:
    """A header without its case, punctuation, or a unit in brackets at the end."""
    text = re.sub(r"['’′](?=$|[\s_.])", "prime", str(header).strip().casefold()[:200])
    return re.sub(r"(?<=.)[(\[][^(\[]*[)\]]$|[\W_]", "", text) or text


def spellings(role: str) -> set[str]:
    return {key(role), key(f"{role}s"), *map(key, _SPELLINGS.get(role, "").split())}


def header_row(rows: Sequence[Sequence[Any]], wanted: Wanted) -> tuple[tuple[int, int], int]:
    """The score and the position of the row that is most like a header. Titles may come first."""
    known = [
        spellings(role) | {key(part) for part in _names(given, ())}
        for role, given in wanted.items()
    ]
    best = (0, 0), 0
    for position, row in enumerate(rows):
        keys = set(map(key, row)) - {""}
        roles = sum(bool(keys & names) for names in known)
        score = (roles, 0) if roles > 1 else (0, len(keys))  # one match may be chance
        if score > best[0]:
            best = score, position
    return best


def refuse_headerless(source: TableSource, wanted: Wanted) -> None:
    """Refuse a table whose first row is data: it has numbers, or cells that recur below it."""
    words = [header for header in source.headers if not is_number(header)]
    (roles, _), _ = header_row([words], wanted)
    numbered = source.headers in (
        [str(at + first) for at in range(len(source.headers))] for first in (0, 1)
    )
    if roles or (numbered and any(given is not None for given in wanted.values())):
        return
    recurs = (it and it in map(str, source.first_cells(at)) for at, it in enumerate(source.headers))
    if len(words) < len(source.headers) or any(recurs):
        raise Error(
            f"{source.name} seems to have no header, only rows of data such as "
            f"{','.join(source.headers):.60}. Add a first row that names each column, "
            f"from: {', '.join(wanted)}."
        )


def assign(name: str, headers: Sequence[str], wanted: Wanted) -> dict[str, list[int]]:
    """The columns of each role that has any."""
    keys = set(map(key, headers))
    declined = [
        role
        for role, given in wanted.items()
        if given is False or (isinstance(given, str) and key(given) == "none" not in keys)
    ]
    wanted = {role: given for role, given in wanted.items() if role not in declined}
    found = {
        role: [_named(name, headers, part) for part in _names(given, headers)]
        for role, given in wanted.items()
        if given is not None and not (isinstance(given, Preferred) and set(map(key, given)) - keys)
    }
    taken = {column for columns in found.values() for column in columns}
    free = {at: key(header) for at, header in enumerate(headers) if header and at not in taken}
    if "state" in found and "next_state" in wanted and "next_state" not in found:
        found["next_state"] = _successors([headers[at] for at in found["state"]], free)
    for role in wanted:
        if not found.get(role):
            found[role] = _recognised(name, headers, role, free)
        for column in found[role]:
            free.pop(column, None)
    if found.get("state") == found.get("next_state") == []:
        clock = found.pop("step", [])  # if it has a next value, it is part of the state
        paired = {at: _successors([headers[at]], free) for at in sorted([*free, *clock])}
        found["state"] = [at for at in paired if paired[at] and [at] not in paired.values()]
        found["step"] = [at for at in clock if at not in found["state"]]
        found["next_state"] = _successors([headers[at] for at in found["state"]], free)
    if (
        "episode" in wanted and found.get("action") == []
    ):  # as `train` logs an action of several parts
        found["action"] = [at for at in free if re.fullmatch(r"action\d+", free[at])]
    return {role: columns for role, columns in found.items() if columns}


def listed(headers: Sequence[str]) -> str:
    shown = ", ".join(f"{header!r:.40}" for header in headers[:20] if header)
    return f"The columns are {shown}{', ...' if len(headers) > 20 else ''}."


def _names(given: Any, headers: Sequence[str]) -> list[str]:
    if isinstance(given, list | tuple):
        return list(map(str, given))
    return [] if given is None else [given] if given in headers else str(given).split(",")


def _named(name: str, headers: Sequence[str], given: str) -> int:
    matches = [at for at, header in enumerate(headers) if header == given.strip()]
    matches = matches or [at for at, header in enumerate(headers) if key(header) == key(given)]
    if not matches:
        raise Error(
            f"{name} has no column {given!r}.{did_you_mean(given, headers)} {listed(headers)}"
        )
    if len(matches) > 1:
        raise Error(f"{name} has {len(matches)} columns named {given!r}. Rename all but one.")
    return matches[0]


def _recognised(name: str, headers: Sequence[str], role: str, free: dict[int, str]) -> list[int]:
    usual = spellings(role)
    matches = [at for at in free if free[at] == key(role)] or [
        at for at in free if free[at] in usual
    ]
    if len(matches) > 1:
        rivals = " and ".join(repr(headers[at]) for at in matches)
        raise Error(f"{name}: {rivals} could each be the {role}. Rename one, or {option(role)}.")
    return matches


def _successors(headers: Sequence[str], free: dict[int, str]) -> list[int]:
    """The columns such as next_stock and next_day, if each of these headers has one."""
    at = {name: column for column, name in free.items()}
    found = [[at[name] for name in _successor_keys(header) if name in at] for header in headers]
    return [columns[0] for columns in found] if all(found) else []


def _successor_keys(header: str) -> list[str]:
    keys = [form.format(key(header)) for form in ("next{}", "{}next", "{}prime", "new{}")]
    if part := _STATE_PART.fullmatch(header):
        keys += [word + key(part[1]) if part[1] else key(part[2]) + word for word in _NEXT_WORDS]
    return keys


def option(role: str) -> str:
    """The advice that ends an error about a role's column."""
    return f"name the column with --{role.replace('_', '-')} ({role}= in Python)"
