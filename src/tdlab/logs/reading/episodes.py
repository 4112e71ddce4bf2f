"""Where a log's episodes begin, break and end, and where each step led."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tdlab.base.arrays import Flags, Indices, Offsets
from tdlab.base.errors import Error
from tdlab.files.table import InputTable
from tdlab.logs.reading.order import RowOrder
from tdlab.mdp.labels import Labels
from tdlab.mdp.starts import named_states

_COLUMNS = "state", "action", "next_state", "terminated", "truncated", "last", "gap", "unused"


@dataclass(frozen=True, eq=False)
class Steps:
    """The steps of a log, in order. A state of -1 is one that the table does not show."""

    table: InputTable
    states: Labels
    rows: Offsets | slice  # of the table
    state: Indices
    action: Indices
    next_state: Indices
    terminated: Flags
    truncated: Flags
    last: Flags  # of an episode, by its id, its step or a flag
    gap: Flags  # followed by a missing step
    unused: Flags  # steps that the model is not counted from

    @classmethod
    def of(
        cls,
        table: InputTable,
        states: Labels,
        shown: list[Indices],
        action: Indices,
        order: RowOrder,
    ) -> Self:
        """`shown` has the table's states and, if it has such a column, its next states."""
        rows, state = order.rows, shown[0][order.rows]
        terminated, truncated = table.flags("terminated")[rows], table.flags("truncated")[rows]
        last = order.last | terminated | truncated
        if len(shown) > 1:
            next_state = shown[1][rows]
        else:
            next_state = np.where(last | order.gap, np.int32(-1), np.roll(state, -1))
        flags = terminated, truncated, last, order.gap, np.zeros(len(state), bool)
        return cls(table, states, rows, state, action[rows], next_state, *flags)

    def without_final_rows(self, final: Flags, id_ends: Flags) -> Self:
        """A `final` row is no step: it only shows the state in which an episode stopped.

        Its state and its flags pass to the step before. `id_ends` marks the episodes' last rows
        by id or step alone.
        """
        before = np.roll(final, -1) & ~id_ends & ~final
        misplaced = final & ~self.last & ~np.roll(before & self.last, 1)
        for at in np.flatnonzero(misplaced)[:1]:
            blank = "action" if "action" in self.table else "reward"
            raise self.error(at, f"the {blank} is blank, and the episode goes on")
        leads_there = before & ~self.gap
        merged = replace(
            self,
            next_state=np.where(
                leads_there & (self.next_state < 0), np.roll(self.state, -1), self.next_state
            ),
            terminated=self.terminated | (leads_there & np.roll(self.terminated, -1)),
            truncated=self.truncated | (before & np.roll(self.truncated, -1)),
            last=self.last | before,
        )
        if final.all():
            raise Error(f"{self.table.name} has no row with an action and a reward.")
        columns: dict[str, Any] = {name: getattr(merged, name)[~final] for name in _COLUMNS}
        return replace(merged, rows=self.table_rows()[~final], **columns)

    def ending_in(self, terminal: Any) -> Self:
        """Entering a `terminal` state ends an episode, and any step from one is padding."""
        is_terminal = np.zeros(len(self.states) + 1, bool)  # the last entry stands for -1
        is_terminal[named_states(self.states, terminal)] = True
        padding = is_terminal[self.state]
        ended = replace(self, terminated=self.terminated | is_terminal[self.next_state])
        if "terminated" in self.table or not padding.any() or "next_state" in self.table:
            return replace(ended, unused=self.unused | padding)
        # Only the next row shows an ending. If no episode has a row more than those that were cut,
        # a step at the cut may have ended unseen. It is then unknown whatever its outcome was.
        cut, lengths = self.last & ~padding & (self.next_state < 0), self.lengths()
        hides_endings = cut[lengths.cumsum() - 1][lengths == lengths.max()].any()
        return replace(ended, unused=padding | (cut & hides_endings))

    def ending_where_never_left(self) -> Self:
        ends = self.never_left(self.next_state) & ~self.truncated & ~self.gap
        if not (ends | self.terminated).any():
            raise Error(
                f"No step of {self.table.name} leads to a state that is never left, so --endings "
                "(endings=True) would end no episode. Flag the endings in a terminated column."
            )
        return replace(self, terminated=self.terminated | ends)

    def without_endings_at_cuts(self) -> Self:
        """For a log whose ending flag is also set where an episode was cut.

        At the time limit a true ending looks like a cut. Leaving out all of those steps, whatever
        their outcome, biases nothing.
        """
        at_limit, both = self.endings_at_limit(), self.terminated & self.truncated
        if not (at_limit | both).any():
            raise Error(
                f"The longest episodes of {self.table.name} are not all flagged as ended, so "
                "--done-at-limit (done_at_limit=True) has no effect. Leave it out."
            )
        return replace(self, terminated=self.terminated & ~both, unused=self.unused | at_limit)

    def endings_at_limit(self) -> Flags:
        """The last steps of the longest episodes, if every one of them is an ending."""
        lengths, at_limit = self.lengths(), np.zeros(len(self.state), bool)
        longest = (lengths.cumsum() - 1)[lengths == lengths.max()]
        at_limit[longest] = self.terminated[longest].all()
        return at_limit

    def over(self) -> Flags:
        """The steps that the next one does not go on from."""
        is_break: Flags = self.next_state != np.roll(self.state, -1)
        return self.last | self.gap | self.terminated | is_break

    def begins(self) -> Flags:
        """Where episodes are marked, a break is missing rows. Elsewhere it begins an episode."""
        marked = "episode" in self.table or "next_state" not in self.table
        return np.append(True, (self.last | self.terminated if marked else self.over())[:-1])

    def lengths(self) -> Offsets:
        """The number of steps in each episode."""
        return np.diff(np.flatnonzero(self.begins()), append=len(self.state))

    def unexplained_breaks(self) -> int:
        """The breaks in the chain of states that no flag, id, step or dead end accounts for."""
        breaks = self.over() & ~(self.last | self.gap | self.terminated)
        return int(np.count_nonzero(~self.never_left(self.next_state[breaks])))

    def never_left(self, states: Indices) -> Flags:
        """Which of these `states` are not shown, or are left by no step."""
        never = np.ones(len(self.states) + 1, bool)
        if len(states):
            never[self.state] = False
        return never[states]

    def table_rows(self) -> Offsets:
        return np.arange(len(self.table))[self.rows]

    def error(self, step: Any, fault: str) -> Error:
        return self.table.error(int(self.table_rows()[step]), fault)
