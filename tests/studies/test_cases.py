"""Sweeps over problems, their options and the discount."""

import pytest

import tdlab

SARSA = tdlab.Sarsa(alpha=0.5, epsilon=0.1)
SHORT = {"episodes": 20, "seeds": 4}


def test_each_problem_is_ranked_alone():
    study = tdlab.compare(["cliff", "windy"], SARSA, alpha=[0.01, 0.5], **SHORT)
    assert study.winner is None and study.problem is None and "2 groups" in study.notes[0]
    assert study.summary["problem"].tolist() == ["cliff", "cliff", "windy", "windy"]
    assert study.summary["rank"].tolist() == [2, 1, 2, 1] and study.ranking == [1, 0, 3, 2]
    assert study.differences["against"].tolist() == [
        study.settings[at].label for at in (1, 1, 3, 3)
    ]
    for name, group in zip(["cliff", "windy"], study.groups, strict=True):
        alone = tdlab.compare(name, SARSA, alpha=[0.01, 0.5], **SHORT)
        assert (group.scores == alone.scores).all() and group.title == alone.title
        assert group.winner.score == alone.winner.score and str(group.winner) in repr(study)


def test_problems_may_be_named_and_equal_names_are_numbered():
    cliff, short = tdlab.load("cliff"), {"episodes": 1, "seeds": 1}
    named = tdlab.compare({"near": cliff, "far": "windy"}, SARSA, **short)
    assert named.summary["problem"].tolist() == ["near", "far"]
    twice = tdlab.compare([cliff, tdlab.load("cliff", time_limit=5)], SARSA, **short)
    assert [group.name for group in twice.groups] == [f"cliff (problem=cliff #{k})" for k in (1, 2)]


@pytest.mark.parametrize(("measure", "groups"), [("return", 1), ("value", 2), ("rms", 2)])
def test_discounts_are_ranked_together_only_if_the_measure_is_undiscounted(measure, groups):
    options = {"measure": measure, "episodes": 2, "seeds": 2, "time_limit": 30}
    options |= {"compiled": False, "workers": 1}
    study = tdlab.compare("cliff", SARSA, gamma=[0.5, 0.9], **options)
    assert len(study.groups) == groups and study.gamma is None
    assert study.summary["gamma"].tolist() == [0.5, 0.9]
    assert (study.scores[1] == tdlab.compare("cliff", SARSA, gamma=0.9, **options).scores).all()


def test_a_list_for_an_option_that_takes_one_value_is_swept():
    options = {"episodes": 3, "seeds": 2, "measure": "length", "compiled": False, "workers": 1}
    lakes = tdlab.compare("FrozenLake-v1", SARSA, desc=["SG"], is_slippery=[True, False], **options)
    assert [len(it.problem.reward) for it in lakes.groups] == [
        len(tdlab.load("FrozenLake-v1", desc=["SG"], is_slippery=it).reward) for it in (True, False)
    ]
    maps = tdlab.compare("FrozenLake-v1", SARSA, sweep={"desc": [["SG"], ["SFG"]]}, **options)
    assert [len(it.problem.states) for it in maps.groups] == [2, 3]
    assert maps.summary["desc"].tolist() == ["(SG)", "(SFG)"]


def test_returns_from_other_starts_and_errors_of_other_policies_are_not_ranked_together():
    options = {"episodes": 2, "seeds": 2, "time_limit": 9, "compiled": False, "workers": 1}
    methods = [SARSA, tdlab.MonteCarlo(exploring_starts=True)]
    by_return = tdlab.compare("cliff", methods, measure="return", **options)
    assert len(by_return.groups) == 2 and "away from the start" in by_return.notes[-1]
    by_default = tdlab.compare("cliff", methods, gamma=0.9, **options)
    assert len(by_default.groups) == 1 and by_default.measure.name == "value"
    best = tdlab.solve("cliff").policy
    predictions = [tdlab.TD(), tdlab.MonteCarlo(policy="uniform"), tdlab.TD(policy=best)]
    study = tdlab.compare("cliff", predictions, gamma=0.9, **options)
    assert study.summary["group"].tolist() == [0, 0, 1]


@pytest.mark.parametrize("ends", [False, True])
def test_returns_are_not_ranked_together_if_the_discount_decided_where_they_were_cut(ends):
    def reset(rng):
        return 0

    def step(state, action, rng):
        return 0, 1.0, ends

    problem = tdlab.Simulator(reset, step, states=1, actions=2)
    options = {"episodes": 1, "seeds": 1, "compiled": False, "workers": 1}
    study = tdlab.compare(problem, SARSA, gamma=[0.5, 0.92], **options)
    assert len(study.groups) == (1 if ends else 2)
    assert any("restarted" in note for note in study.notes) != ends
