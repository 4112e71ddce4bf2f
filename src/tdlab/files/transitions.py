"""What the tables of models and of logs share: their options, a reward or a cost, and endings."""

from difflib import get_close_matches
from typing import Any

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.files import headers
from tdlab.files.table import InputTable, read_table

# These may name other things, such as an end time, so they count only above true and false.
_ENDING_HEADERS = {
    *("gameover", "isgameover", "finished", "isfinished", "end", "ends", "isend"),
    *("episodeend", "endofepisode", "episodedone", "episodeover"),
}


def read_transitions(
    source: Any,
    roles: tuple[str, ...],
    needed: tuple[str, ...],
    options: dict[str, Any],
    *,
    endings_known: bool = False,
) -> tuple[InputTable, bool]:
    """The table of a model or a log, and whether it has costs in place of rewards.

    With `endings_known`, the user has said how episodes end, and is not asked about unused flags.
    """
    options = {option: value for option, value in options.items() if value is not None}
    for option in options:
        checks.one_of("option for a table", option, (*roles, "sheet", "decimal"))
    wanted = {role: options.get(role) for role in roles}
    if ("reward" in options) != ("cost" in options):
        del wanted["cost" if "reward" in options else "reward"]
    table = read_table(source, wanted, sheet=options.get("sheet"), decimal=options.get("decimal"))
    costs = "cost" in table or "reward" not in wanted
    table.require(*needed, "cost" if costs else "reward")
    if "reward" in table and "cost" in table:
        raise Error(
            f"{table.name} has both a reward and a cost. Choose one with --reward or --cost "
            "(reward= or cost= in Python), or put their difference in one column."
        )
    if "terminated" not in table and "terminated" not in options:
        _find_endings(table, endings_known)
    elif "terminated" not in options and "truncated" not in roles:  # in a log, one may mark cuts
        _refuse_other_endings(table)
    return table, costs


def _refuse_other_endings(table: InputTable) -> None:
    """A second column whose header says that it marks endings must agree with the first."""
    usual = _ENDING_HEADERS | headers.spellings("terminated")
    rivals = [header for header in table.unused if headers.key(header) in usual]
    for header in [it for it in dict.fromkeys(rivals) if it in table.unused_flags()]:
        table.use("ending", header)
        if (differ := table.flags("ending") != table.flags("terminated")).any():
            raise table.error(
                int(differ.argmax()),
                f"{header!r:.40} disagrees with another column that marks endings. To choose one, "
                f"{headers.option('terminated')}",
            )


def _find_endings(table: InputTable, endings_known: bool) -> None:
    """Without its endings a table is still well formed, and gives a wrong answer. So ask."""
    chances = headers.spellings("probability")  # all 1 where nothing is random
    flags = [header for header in table.unused_flags() if headers.key(header) not in chances]
    named = [header for header in flags if headers.key(header) in _ENDING_HEADERS]
    if len(named) == 1:
        table.use("terminated", named[0])
        return
    misspelt = [
        header
        for header in table.unused
        if get_close_matches(headers.key(header), ["terminated", "gameover"], cutoff=0.85)
    ]
    if doubtful := named or misspelt or ([] if endings_known else flags):
        columns = " or ".join(f"{header!r:.40}" for header in doubtful[:3])
        raise Error(
            f"{table.name}: does the column {columns} mark endings? If so, head it 'terminated', "
            f"or {headers.option('terminated')}. If no column does, say --terminated none "
            "(terminated=False)."
        )
