"""Labels show all that differs between rows, and each row's full settings are on record."""

import json

import numpy as np
import pandas as pd

import tdlab
from tdlab.studies.settings import expand

QUICK = {"episodes": 1, "seeds": 1, "time_limit": 2, "compiled": False, "workers": 1}


def labels(methods, **grid):
    return [setting.label for setting in expand(methods, grid)]


def test_defaults_that_differ_are_in_the_labels_and_on_record(tmp_path):
    methods = ["sarsa", "q-learning"]
    study = tdlab.compare("cliff", methods, alpha=[0.1, 0.5], out=tmp_path, **QUICK)
    used = [tdlab.train("cliff", it, episodes=1, time_limit=2, compiled=False) for it in methods]
    epsilons = [str(run.method.epsilon) for run in used for _ in range(2)]
    assert epsilons[0] != epsilons[2]
    for label, epsilon in zip(study.summary["setting"], epsilons, strict=True):
        assert f"epsilon={epsilon}" in label.split()
    table = pd.read_csv(tmp_path / "full_settings.csv", dtype=str)
    assert table["epsilon"].tolist() == epsilons and set(table["initial"]) == {"0.0"}
    recorded = json.loads((tmp_path / "study.json").read_text())["settings"]
    assert [str(row["values"]["epsilon"]) for row in recorded] == epsilons


def test_what_all_rows_share_is_said_once():
    methods = [tdlab.Sarsa(alpha=0.5, epsilon=0.1), tdlab.QLearning(alpha=0.5, epsilon=0.1)]
    study = tdlab.compare("cliff", methods, **QUICK)
    assert study.summary["setting"].tolist() == ["sarsa", "q-learning"]
    assert "alpha=0.5" in study.shared and "epsilon=0.1" in study.shared
    assert study.shared in repr(study)


def test_tiles_are_shown_field_by_field():
    methods = [tdlab.Sarsa(), tdlab.Sarsa(tiles=tdlab.Tiles(bins=3, high=[0.5, None]))]
    study = tdlab.compare("MountainCar-v0", methods, tilings=[2, 4], **QUICK)
    assert study.settings[3].label == "sarsa bins=3 tiles.high=(0.5,None) tilings=4"
    assert "til" not in study.shared and study.full_settings["tilings"].tolist() == [2, 4, 2, 4]


def test_a_setting_that_other_methods_lack_is_shown_unless_it_is_off():
    methods = [tdlab.Sarsa(n=8), tdlab.QLearning(), tdlab.DynaQ()]
    assert labels(methods) == ["sarsa n=8", "q-learning", "dyna-q planning=5"]
    assert labels([tdlab.Sarsa(), tdlab.DynaQ(planning=0)]) == ["sarsa", "dyna-q planning=0"]
    softmax = [tdlab.Sarsa(epsilon=0.1), tdlab.QLearning(temperature=2)]
    assert labels(softmax) == ["sarsa epsilon=0.1", "q-learning temperature=2"]


def test_a_parameter_applies_to_the_methods_that_have_it():
    methods = ["sarsa", "q-learning"]
    summary = tdlab.compare("cliff", methods, n=[1, 2], alpha=[0.1, 0.2], **QUICK).summary
    assert summary["method"].tolist() == ["sarsa"] * 4 + ["q-learning"] * 2
    assert summary["n"].isna().tolist() == [False] * 4 + [True] * 2


def test_different_values_never_look_the_same():
    def left(state):
        return 0

    first, second = np.zeros(3, int), np.ones(3, int)
    assert len(labels([tdlab.TD()], policy=first, target=[1, 1, 1])) == 1
    assert labels([tdlab.TD()], policy=[first, second, left]) == [
        *("td policy=given #1", "td policy=given #2", "td policy=left")
    ]
    assert labels([tdlab.TD()], alpha=[0.2, 0.2000001]) == ["td alpha=0.2", "td alpha=0.2000001"]
    assert labels([tdlab.TD()], bins=[4, (8, 2)]) == ["td bins=4", "td bins=(8,2)"]
    assert labels([tdlab.TD(), tdlab.TD()]) == ["td #1", "td #2"]
