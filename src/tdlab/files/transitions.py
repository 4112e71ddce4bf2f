"""What the tables of models and of logs share: their options, and a reward or a cost."""

from difflib import get_close_matches
from typing import Any

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.files import headers
from tdlab.files.table import Table, read_table


def read_transitions(
    source: Any, roles: tuple[str, ...], needed: tuple[str, ...], options: dict[str, Any]
) -> tuple[Table, bool]:
    """The table of a model or a log, and whether it has costs in place of rewards."""
    for option in options:
        checks.one_of("option for a table", option, (*roles, "sheet", "decimal"))
    wanted = {role: options.get(role) for role in roles}
    if ("reward" in options) != ("cost" in options):
        del wanted["cost" if "reward" in options else "reward"]
    table = read_table(source, wanted, sheet=options.get("sheet"), decimal=options.get("decimal"))
    costs = "cost" in table or "reward" not in wanted
    table.require(*needed, "cost" if costs else "reward")
    _check_columns(table)
    return table, costs


def _check_columns(table: Table) -> None:
    if "reward" in table and "cost" in table:
        raise Error(
            f"{table.name} has both a reward and a cost. Choose one with --reward or --cost "
            "(reward= or cost= in Python), or put their difference in one column."
        )
    # A model can be well formed, and wrong, without its endings.
    for header in table.unused if "terminated" not in table else ():
        if get_close_matches(headers.key(header), ["terminated"], cutoff=0.85):
            raise Error(
                f"{table.name}: does the column {header!r} mark endings? "
                f"If so, {headers.option('terminated')}; if not, rename it."
            )
