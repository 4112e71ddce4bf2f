"""Which row of a table is its header, and which column plays which role."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tdlab.base.errors import Error, did_you_mean

# What a reader wants: each role, with the user's name or names for its columns, or else None.
Wanted = Mapping[str, Any]

NUMERIC_ROLES = "probability", "reward", "cost", "behaviour_probability", "step"
_SPELLINGS = {
    "state": "s from source fromstate statefrom idstatefrom currentstate stateid idstate "
    "obs observation",
    "action": "a act decision choice actionid idaction",
    "next_state": "s' sp s2 snext nexts next to destination successor tostate stateto idstateto "
    "state' statenext newstate nextstateid nextobs nextobservation",
    "probability": "p pr prob proba chance transitionprobability transitionprob",
    "reward": "r rew payoff profit immediatereward",
    "cost": "immediatecost",
    "terminated": "done terminal isdone isterminal isterminated terminates ended",
    "truncated": "istruncated timeout",
    "episode": "ep episodeid idepisode trajectory trajectoryid",
    "step": "t timestep",
    "behaviour_probability": "behaviorprobability behaviourprob behaviorprob propensity "
    "actionprobability actionprob",
}


class Usual(tuple[str, ...]):
    """In `Wanted`: columns to take if the table has them all, or else as for None."""


def key(header: object) -> str:
    """A header without its case, punctuation, or a unit in brackets at the end."""
    text = re.sub(r"['’′]$", "prime", str(header).strip().casefold()[:200])
    return re.sub(r"(?<=.)[(\[][^(\[]*[)\]]$|[\W_]", "", text) or text


def spellings(role: str) -> set[str]:
    return {key(role), key(f"{role}s"), *map(key, _SPELLINGS.get(role, "").split())}


def header_row(rows: Sequence[Sequence[Any]], wanted: Wanted) -> tuple[tuple[int, int], int]:
    """How much like a header the likeliest row is, and its position. Titles may come before it."""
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


def assign(name: str, headers: Sequence[str], wanted: Wanted) -> dict[str, list[int]]:
    """The columns of each role that has any."""
    keys = set(map(key, headers))
    found = {
        role: [_named(name, headers, part) for part in _names(given, headers)]
        for role, given in wanted.items()
        if given is not None and not (isinstance(given, Usual) and set(map(key, given)) - keys)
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
    if "next_state" in wanted and not found["state"] and not found["next_state"]:
        clock = found.pop("step", [])  # with a successor, it is part of the state
        found["state"] = [at for at in sorted([*free, *clock]) if _successors([headers[at]], free)]
        found["step"] = [at for at in clock if at not in found["state"]]
        found["next_state"] = _successors([headers[at] for at in found["state"]], free)
    if "episode" in wanted and not found["action"]:  # as a run writes an action of several parts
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
    forms = "next{}", "{}next", "{}prime", "new{}"
    found = [[at[name] for form in forms if (name := form.format(key(h))) in at] for h in headers]
    return [columns[0] for columns in found] if all(found) else []


def option(role: str) -> str:
    return f"name the column with --{role.replace('_', '-')} ({role}= in Python)"
