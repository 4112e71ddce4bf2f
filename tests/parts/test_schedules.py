import numpy as np
import pytest

import tdlab
from tdlab.base.budget import Budget
from tdlab.parts.rows import Rows
from tdlab.parts.schedules import checked, rate


def values(schedule, budget, overs):
    running, seen = rate(schedule, budget, Rows(1, 1, 1)), []
    for over in overs:
        seen.append(running(0, 0))
        running.tick(over)
    return seen


def test_decays_span_the_budget_or_their_own_length_and_then_stay():
    assert values(tdlab.Linear(1, 0), Budget(4), [False] * 6) == [1, 0.75, 0.5, 0.25, 0, 0]
    assert values(tdlab.Exponential(1, 0.25, steps=2), Budget(99), [False] * 4) == [
        1,
        0.5,
        0.25,
        0.25,
    ]
    assert values(tdlab.Linear(1, 0), Budget(episodes=2), [False, True] * 3) == [
        1,
        1,
        0.5,
        0.5,
        0,
        0,
    ]


@pytest.mark.parametrize("schedule", [tdlab.Visits(1), tdlab.Visits(0.7), tdlab.Visits(2, 30, 0.5)])
def test_visit_rates_are_powers_to_thirteen_digits(schedule):
    running = rate(schedule, Budget(), Rows(1, 1, 1))
    for earlier in [*range(3000), *np.geomspace(3000, 1e15, 3000).astype(int)]:
        running.counts[0] = schedule.delay + earlier
        exact = schedule.start * (1 + earlier / schedule.delay) ** -schedule.power
        assert running(0, 0) == pytest.approx(exact, rel=2e-13, abs=0)


@pytest.mark.parametrize(
    "schedule",
    [
        tdlab.Linear(1, 0.1),
        tdlab.Exponential(1, 0.1, episodes=5),
        tdlab.Linear(1, 0, steps=7),
        tdlab.Visits(1),
        tdlab.Visits(0.5, 1, 0.5),
    ],
)
def test_a_schedule_reads_back_from_its_text(schedule):
    assert checked("alpha", str(schedule), 1) == schedule


@pytest.mark.parametrize(
    "text", ["linear:1", "cosine:1:0", "exponential:1:0", "linear:3:0", "visits:x", ""]
)
def test_a_bad_schedule_is_refused(text):
    with pytest.raises(tdlab.Error):
        checked("epsilon", text, 1)


def test_epsilon_by_visits_counts_each_state_apart():
    log = tdlab.train(
        "cliff",
        tdlab.QLearning(
            alpha=0, epsilon="visits:1", initial=np.eye(4)[[0] * len(tdlab.load("cliff").states)]
        ),
        steps=300,
        log=True,
        compiled=False,
    ).log
    earlier = log.groupby(["row", "column"]).cumcount()
    explored = log["action"] != log["action"].mode()[0]
    assert explored.any()
    np.testing.assert_allclose(
        log["behaviour_probability"][explored], 0.25 / (1 + earlier[explored])
    )
