"""The access-control queuing task, the book's Example 10.2."""

from math import comb

from tdlab.base import checks
from tdlab.mdp.model import Model

PRIORITIES = 1, 2, 4, 8  # equally likely; a customer who is accepted pays their priority

State = tuple[int, int]  # the free servers, and the priority of the customer at the head
Outcome = tuple[float, State, int, bool]


def access_control(servers: int = 10, p: float = 0.06, frees_at_once: bool = True) -> Model:
    """Each step, every busy server becomes free with probability `p`.

    The book does not say whether that includes a server taken in this very step. With
    `frees_at_once` it does.
    """
    servers, p = checks.whole_number("servers", servers, 1, 200), checks.number("p", p, 0, 1)
    checks.flag("frees_at_once", frees_at_once)

    def after(free: int, may_free: int, reward: int) -> list[Outcome]:
        binomial = (
            comb(may_free, n) * p**n * (1 - p) ** (may_free - n) for n in range(may_free + 1)
        )
        return [
            (chance / len(PRIORITIES), (free + freed, priority), reward, False)
            for freed, chance in enumerate(binomial)
            for priority in PRIORITIES
        ]

    def outcomes(state: State) -> dict[str, list[Outcome]]:
        free, priority = state
        offered = {"reject": after(free, servers - free, 0)}
        if free:
            offered["accept"] = after(free - 1, servers - free + frees_at_once, priority)
        return offered

    starts = [(servers, priority) for priority in PRIORITIES]
    return Model.from_function(outcomes, starts, columns=("free", "priority"), average=True)
