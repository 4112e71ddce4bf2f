import json
from pathlib import Path

import pytest

import tdlab

SARSA = "--method", "sarsa", "--alpha", "0.01,0.5", "--epsilon", 0.1
SHORT = "--episodes", 20, "--seeds", 4


def result_of(command, *arguments):
    status, out, errors = command("compare", *arguments, "--json")
    assert not status, errors
    return json.loads(out)


def test_the_command_says_what_the_library_says(command):
    options = {"alpha": [0.01, 0.5], "epsilon": 0.1, "episodes": 20, "seeds": 4}
    study = tdlab.compare("cliff", "sarsa", **options)
    out = " ".join(command("compare", "cliff", *SARSA, *SHORT)[1].split())
    assert out.index("alpha=0.5") < out.index("alpha=0.01") < out.index("Best: sarsa alpha=0.5")
    assert all(text in out for text in (str(study.winner), study.shared, *study.notes))
    result = result_of(command, "cliff", *SARSA, *SHORT)
    assert result["notes"] == list(study.notes) and study.notes
    assert result["winner"]["margin"] == vars(study.winner.margin)
    assert result["settings"][0]["full_settings"] == study.settings[0].all_cells()


def test_problems_discounts_and_options_are_swept(command):
    result = result_of(command, "cliff,windy", *SARSA, *SHORT, "--gamma", 0.9, "--gamma", 1)
    assert [(it["problem"], it["gamma"]) for it in result["settings"][::2]] == [
        (problem, gamma) for problem in ("cliff", "windy") for gamma in (0.9, 1)
    ]
    assert result["winner"] is None and all(group["winner"] for group in result["groups"])
    for way in ["-o", "step=-1,-2"], ["--sweep", "step=-1:-2:2"]:
        result = result_of(command, "cliff", *SARSA, *SHORT, *way)
        assert [it["step"] for it in result["settings"]] == [-1, -1, -2, -2]
    assert command("compare", "cliff,windy", *SARSA, *SHORT)[1].count("Best:") == 2


def test_a_measure_comes_from_a_file(command):
    Path("own.py").write_text("def f(run): return {'rate': run.method.alpha, 'k': run.seed}")
    own = "cliff", *SARSA, *SHORT, "--measure", "own.py:f", "--better", "lower"
    result = result_of(command, *own)
    assert [(it["mean"], it["k"]) for it in result["settings"]] == [(0.01, 1.5), (0.5, 1.5)]
    assert result["winner"]["setting"].startswith("sarsa alpha=0.01")
    assert "1.5" in command("compare", *own)[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--workers", 1, "--scheduler", "127.0.0.1:1"], "leave out --workers"),
        (["-o", "step=-1", "--sweep", "step=-1,-2"], "twice"),
        (["--average", "--gamma", 0.9], "two different objectives"),
        (["--points", 2], "Add --out"),
        (["--gamma", "high"], "gamma must be"),
        (["--measure", ""], "Unknown measure"),
    ],
    ids=str,
)
def test_an_option_that_cannot_take_effect_is_refused(command, options, message):
    status, _, errors = command("compare", "cliff", *SARSA, *SHORT, *options)
    assert status == 2 and message in errors
