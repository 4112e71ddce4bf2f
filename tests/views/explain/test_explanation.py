import html
import re

import numpy as np
import pandas as pd
import pytest

import tdlab


def chain(rewards, *, names="abc", **settings):
    """One action, which leads through the named states and pays these rewards."""

    def outcomes(state):
        at = names.index(state)
        last = at == len(names) - 1
        return {"go": [(1.0, None if last else names[at + 1], rewards[at], last)]}

    return tdlab.Model.from_function(outcomes, [names[0]], gamma=0.5, **settings)


TWO_STEP = tdlab.TD(n=2, alpha=0.5, initial=8)


def test_a_worked_example():
    updates = tdlab.explain(chain([1, 2, 4]), TWO_STEP, episodes=1).updates
    expected = {
        "step": [2, 3, 3],
        "time": [0, 1, 2],
        "state": ["a", "b", "c"],
        "rewards": [(1, 2), (2, 4), (4,)],
        "reward_sum": [2, 4, 4],
        "discount": [0.25, 0, 0],
        "target": [4, 4, 4],
        "td_error": [-4, -4, -4],
        "old": [8, 8, 8],
        "new": [6, 6, 6],
    }
    assert updates[list(expected)].to_dict("list") == expected
    np.testing.assert_array_equal(updates.bootstrap, [8, np.nan, np.nan])


def test_costs_are_shown_as_costs():
    gains, losses = (
        tdlab.explain(chain([1, 2, 4], costs=costs), TWO_STEP, episodes=3)
        for costs in (False, True)
    )
    renamed = gains.updates.rename(columns={"rewards": "costs", "reward_sum": "cost_sum"})
    pd.testing.assert_frame_equal(losses.updates, renamed)
    pd.testing.assert_frame_equal(losses.changes, gains.changes)
    assert "costs" in repr(losses).split()


def test_a_cut_episode_bootstraps():
    (row,) = tdlab.explain(chain([1, 2, 4], time_limit=1), TWO_STEP, steps=1).as_dict()["updates"]
    assert (row["rewards"], row["discount"], row["bootstrap"], row["target"]) == ((1,), 0.5, 8, 5)


def test_it_prints_a_table():
    lines = repr(tdlab.explain(chain([1, 1, 4]), TWO_STEP, episodes=1)).splitlines()
    assert [" ".join(line.split()) for line in lines[3:6:2]] == [
        "ep:t state rewards weighted bootstrap target error alpha old new",
        "1:2 a 1 (x2) 1.5 8 3.5 -4.5 0.5 8 5.75",
    ]


def test_the_terminal_shows_every_setting_and_uses_words():
    printed = repr(tdlab.explain("Taxi-v4", "sarsa-lambda", steps=30))
    for word in "lam=0.8", "trace=accumulating", "initial=0", "pick up", "passenger at":
        assert word in printed


def test_a_notebook_gets_the_page_in_a_frame():
    explanation = tdlab.explain("walk5", steps=3)
    (source,) = re.findall('srcdoc="([^"]*)"', explanation._repr_html_())
    assert html.unescape(source) == explanation.html()


def test_labels_stay_text_in_the_terminal_and_in_csv(tmp_path):
    names = ["[red]x[/red]", "\x1b[2J:smile:", "=1+1"]
    explanation = tdlab.explain(chain([1, 2, 4], names=names), TWO_STEP, episodes=1)
    assert "[red]x[/red]" in repr(explanation)
    assert r"\x1b[2J:smile:" in repr(explanation)
    explanation.save(tmp_path / "updates.csv")
    saved = pd.read_csv(tmp_path / "updates.csv")
    assert saved.state.tolist() == [*names[:2], "'=1+1"]
    assert saved.rewards.tolist() == ["1.0,2.0", "2.0,4.0", "4.0"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": ["sarsa"] * 3}, "one method or two, not 3"),
        ({"method": []}, "one method or two, not 0"),
        ({"experience": "shared"}, "how two methods get their steps"),
        ({"method": ["sarsa", "td"], "experience": "both"}, "experience"),
        ({"progress": True}, "progress must be a function"),
        ({"skip": -1}, "skip must be a whole number"),
        ({"episodes": 0}, "episodes must be a whole number"),
        ({"alpha": 0.1}, "alpha is a setting of"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(tdlab.Error, match=message):
        tdlab.explain("windy", **arguments)


def test_an_unknown_kind_of_file_is_left_alone(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(tdlab.Error, match=r"\.html for the page"):
        tdlab.explain("walk5", steps=1).save(notes)
    assert notes.read_text() == "mine"
