import numpy as np
import pytest

import tdlab
from tdlab import Model


def test_integer_states_are_their_own_positions():
    def countdown(state):
        return {"go": [(1, np.int64(state - 1), 1, False), (0, 99, 0, False)]} if state else {}

    model = Model.from_function(countdown, 3)
    assert model.states.names == range(4)
    assert tdlab.solve(model, gamma=1).values == pytest.approx([0, 1, 2, 3])


def test_any_hashable_label_and_an_ending_that_is_never_asked_about():
    table = {frozenset("a"): {("pay", 1): [(0.5, "end", 2, True), (0.5, None, 4, True)]}}
    best = tdlab.solve(Model.from_function(table.__getitem__, frozenset("a"), costs=True))
    assert best.start_value == pytest.approx(3)
    assert best.policy(frozenset("a")) == ("pay", 1)


def test_an_endless_search_is_refused():
    with pytest.raises(tdlab.Error, match="More than 1,000 states"):
        Model.from_function(lambda state: {0: [(1, state + 1, 0, False)]}, 0, max_states=1000)


@pytest.mark.parametrize(
    "answer", [None, {0: [(1, 0, 0)]}, {0: (1, 0, 0, True)}, {0: [(1, [], 0, False)]}, {0: 5}]
)
def test_malformed_answers_are_shown_the_right_shape(answer):
    with pytest.raises(tdlab.Error, match="probability, next_state, reward, terminated"):
        Model.from_function(lambda state: answer, 0)


def test_columns_may_be_joined_by_commas():
    model = Model.from_function(lambda state: {0: [(1, None, 1, True)]}, (1, 2), columns="x, y")
    assert model.states.columns == ("x", "y")


def test_misplaced_arguments():
    table = {0: {0: [(1, None, 1, True)]}}
    with pytest.raises(tdlab.Error, match="must be a function"):
        Model.from_function(table, 0)
    with pytest.raises(tdlab.Error, match="Unknown option 'terminal'"):
        Model.from_function(table.get, 0, terminal=1)
