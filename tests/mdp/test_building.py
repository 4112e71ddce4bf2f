import numpy as np
import pytest

import tdlab
from tdlab.mdp.building import build_model
from tdlab.mdp.labels import Labels


def build(rows, states=3, **options):
    names = "state", "action", "next_state", "probability", "reward", "terminated"
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    labels = Labels(range(states), "state"), Labels(range(2), "action")
    return build_model(*labels, **columns, **options)


def test_outcomes_are_grouped_by_pair_and_keep_their_own_rewards():
    rows = [(1, 1, 2, 1, 7, True), (0, 0, 1, 0.5, 2, False), (0, 0, 1, 0.5, 4, False)]
    model = build(rows)
    assert model.pairs.first.tolist() == [0, 1, 2, 2]
    assert model.pairs.action.tolist() == [0, 1]
    assert model.reward.tolist() == [2, 4, 7]
    assert model.start.tolist() == [0.5, 0.5, 0]
    assert model.next_state.dtype == np.int32
    assert not model.reward.flags.writeable


def test_rounding_is_taken_out_of_sums():
    third = float(np.float32(1 / 3))
    assert build([(0, 0, 0, third, 1, False)] * 3).probability.tolist() == [1 / 3] * 3


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(0, 0, 0, 0.33, 1, False)] * 3, "action 0 in state 0 sum to 0.99, not 1"),
        ([(0, 0, 0, 0.999999, 1, False)], "sum to 0.999999"),
        ([(0, 0, 0, 1.1, 1, False), (0, 0, 1, -0.1, 0, True)], "is -0.1"),
        ([(0, 0, 1, np.nan, 1, True)], "probability of action 0 in state 0 is nan"),
        ([(0, 1, 1, 1, np.nan, True)], "reward of action 1 in state 0 is nan"),
        ([(0, 0, 1, 1, 1, False)], "state 1, which has no actions.*--terminal 1"),
        ([(0, 0, 1, 0, 1, True)], "empty"),
    ],
)
def test_bad_outcomes_are_refused(rows, message):
    with pytest.raises(tdlab.Error, match=message):
        build(rows)


def test_errors_point_at_the_rows_as_they_were_given():
    rows = [(1, 0, 2, 1, 2, True), (0, 0, 1, 0, 0, True), (0, 0, 1, 1, 0, False)]
    with pytest.raises(tdlab.Error, match=r"^\[0 3\]: .* sum to 2"):
        build([*rows, rows[0]], place=str)


def test_a_state_that_only_stays_for_nothing_ends_the_episode():
    model = build([(0, 0, 1, 1, -1, False), (1, 0, 1, 1, 0, False)], states=2)
    assert model.terminated.tolist() == [True, True]
    assert model.start.tolist() == [1, 0]


def test_a_state_with_another_choice_does_not():
    assert build([(0, 0, 0, 1, 0, False), (0, 1, 1, 1, 1, True)]).terminated.tolist() == [0, 1]


@pytest.mark.parametrize("terminal", ["1", frozenset([1]), [False, True, False]])
def test_a_state_declared_terminal_loses_its_rows(terminal):
    model = build([(0, 0, 1, 1, -1, False), (1, 0, 0, 1, -1, False)], terminal=terminal)
    assert model.terminated.tolist() == [True]


@pytest.mark.parametrize(
    ("start", "expected"),
    [(1, [0, 1, 0]), ("0, 1", [0.5, 0.5, 0]), ({0: 0.25, "1": 0.75}, [0.25, 0.75, 0])],
)
def test_forms_of_start(start, expected):
    rows = [(0, 0, 2, 1, 1, True), (1, 0, 2, 1, 1, True)]
    assert build(rows, start=start).start.tolist() == expected


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (2, "cannot start"),
        (7, "are 0 to 2"),
        ({0: 0.5}, "sum to 0.5"),
        (np.ones(2), "shape"),
        ([1, 0, 0], "lists a state twice"),
    ],
)
def test_bad_starts(start, message):
    with pytest.raises(tdlab.Error, match=message):
        build([(0, 0, 2, 1, 1, True)], start=start)
