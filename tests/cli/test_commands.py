import signal
import subprocess
import sys
from importlib.metadata import version

import pandas as pd
import pytest

HOSTILE = """state,action,next_state,probability,cost,terminated
[bold]a,=go,end,1,2,true
b\x1b[2J,stay,b\x1b[2J,1,1,false
"""


def test_train_prints_the_exact_scores_and_the_path(said, result):
    output = said("train Taxi-v4 --steps 2e6")
    assert output.count("6.327464") == output.count("7.93") == 2
    assert "gamma 0.99" in output and "compiled" in output
    lake = result("train FrozenLake-v1 -o map_name=8x8 --steps 1000")
    assert (lake["steps"], lake["optimal_value"]) == (1000, pytest.approx(0.4146403618))
    assert lake["optimal_return"] == pytest.approx(0.6407192703)
    stepped = said("train Taxi-v4 -o fickle_passenger=true --steps 9 --test-episodes 2")
    assert "fickle passenger" in stepped


def test_a_looping_policy_is_worth_minus_infinity_in_json(result):
    brief = result("train cliff --steps 300 --epsilon 0 --alpha 0.5")
    assert brief["optimal_value"] == pytest.approx(-13)
    pd.DataFrame({"row": [3], "column": [0], "action": ["left"]}).to_csv("policy.csv", index=False)
    assert result("evaluate cliff --policy policy.csv")["start_value"] == "-inf"


def test_scoring_gives_way_to_the_run_unless_asked(result, monkeypatch):
    monkeypatch.setattr("tdlab.training.assessment._LEAST_WORK", 10)
    skipped = result("train Taxi-v4 --steps 10")
    assert skipped["optimal_value"] is None
    assert sum("--score" in note for note in skipped["notes"]) == 1
    assert result("train Taxi-v4 --steps 10 --score")["optimal_return"] == pytest.approx(7.93)


def test_a_solved_policy_reads_back_for_evaluation_and_prediction(result):
    solved = result("solve windy --out policy.csv --out-q q.csv")
    assert solved["values"]["3,0"] == pytest.approx(-15) and solved["policy"]["3,0"] == "right"
    assert result("evaluate windy --policy policy.csv")["start_value"] == pytest.approx(-15)
    assert result("train windy --method td --policy policy.csv --episodes 99")["rms_error"] < 1
    assert len(pd.read_csv("q.csv")) >= 69 * 4
    assert result("solve windy --horizon 3")["start_value"] == -3


def test_labels_stay_text(command, result, tmp_path):
    (tmp_path / "model.csv").write_text(HOSTILE)
    output = command("solve", "model.csv", "--gamma", 0.5, "--out", "out.csv")[1]
    assert "[bold]a" in output and "\x1b" not in output
    assert "'=go" in (tmp_path / "out.csv").read_text()
    assert result("solve model.csv --gamma 0.5")["values"]["[bold]a"] == pytest.approx(2)


def test_compare_takes_lists_and_ranges(result, monkeypatch):
    monkeypatch.setattr("tdlab.jit.compilation.disabled", lambda: True)
    lists = "--n 1:4:3:log --alpha 0.1:0.3:2,visits:1"
    study = result(f"compare walk5 --method td {lists} --episodes 3 --seeds 4 --workers 1")
    assert [(it["n"], it["alpha"]) for it in study["settings"]] == [
        (n, alpha) for n in (1, 2, 4) for alpha in (0.1, 0.3, "visits:1")
    ]
    assert all(
        it["method"] == "td" and it["low"] <= it["mean"] <= it["high"] for it in study["settings"]
    )


def test_list_names_the_problems_and_methods(result):
    listed = result("list")
    assert {"cliff", "Taxi-v4"} <= listed["problems"].keys() and "retrace" in listed["methods"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train clif", "Did you mean 'cliff'"),
        ("train cliff --method sarsaa", "Did you mean 'sarsa'"),
        ("train cliff --n 3", "n is not a setting of q-learning"),
        ("train cliff --alpha 0.1,0.2", "tdlab compare"),
        ("train cliff --alpha fast", "schedule"),
        ("train cliff --resume nothing", "Cannot read nothing"),
        ("train cliff --method own.py:Rule", "no file own.py"),
        ("train cliff --method own.py", "as in own.py:name"),
        ("train cliff -o step={[1]}", "step must be"),
        ("solve cliff --out policy.xlsx", "End its name with .csv"),
        ("compare cliff --alpha 0:1:5:log", "positive"),
        ("solve CartPole-v1", "`train`"),
    ],
)
def test_a_mistake_is_one_short_message(command, line, cause):
    status, output, errors = command(*line.split(), "--json")
    assert (status, output, errors.count("\n")) == (2, "", 1) and cause in errors


@pytest.mark.parametrize(
    "line",
    [
        "solve model --out model",
        "solve model --out=~/model",  # a shell leaves this tilde alone
        "evaluate cliff --policy model --out-q ./model",
        "explain model.csv --out model.csv",
        "solve model.py:problem --out model.py",
    ],
)
def test_an_input_is_never_overwritten(said, tmp_path, monkeypatch, line):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "model").write_text(HOSTILE)
    assert "overwritten" in said(line, 2)
    assert (tmp_path / "model").read_text() == HOSTILE


def test_no_one_action_is_named_where_a_policy_takes_several(said):
    assert said("evaluate gridworld --policy uniform").count("several") == 14
    assert "several" not in said("evaluate gridworld --policy optimal")


def test_a_stray_comma_adds_no_method(result):
    assert len(result("compare walk5 --method td, --episodes 1 --seeds 2")["settings"]) == 1


def test_the_version(said):
    assert said("--version") == f"tdlab {version('tdlab')}\n"


@pytest.mark.slow
def test_ctrl_c_saves_the_run(result, tmp_path):
    line = [sys.executable, "-m", "tdlab", "train", "Taxi-v4", "--steps", "1e12"]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Learning"))
        process.send_signal(signal.SIGINT)
        message = process.stderr.read()
    steps = int(message.split()[2].replace(",", ""))
    assert process.returncode == 130 and "--resume interrupted.tdlab" in message
    assert (
        result(f"train Taxi-v4 --resume interrupted.tdlab --steps {steps + 5}")["steps"]
        == steps + 5
    )
