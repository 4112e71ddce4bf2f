import pytest

from tdlab.cli.method_options import MethodOptions


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("MountainCar-v0 --out values.csv", "there is no table for --out"),
        ("cliff --method td --out-q q.csv", "state values only"),
        ("cliff --out broken.py/values.csv", "not a folder"),
        ("cliff --resume run --save other --out run", "overwritten"),
        ("cliff --test-episodes 0", "--test-episodes must be"),
        ("broken.py:problem", "broken.py, line 2, raised NameError"),
    ],
)
def test_mistakes_are_refused_before_any_learning(command, tmp_path, line, cause):
    (tmp_path / "broken.py").write_text("\nproblem = nothing\n")
    status, output, errors = command("train", *line.split(), "--steps", "1e15")
    assert (status, output) == (2, "")
    assert cause in errors


def test_a_range_of_counts_takes_whole_numbers():
    assert MethodOptions(n="1:10:7:log").grid(None, None) == {"n": [1, 2, 3, 5, 7, 10]}


def test_a_poor_policy_with_an_impossible_estimate_gets_a_note(result):
    assert "better than the optimum" in " ".join(
        result("train cliff --method q-learning --steps 100")["notes"]
    )
    assert result("train cliff --method q-learning --steps 100000")["notes"] == []
