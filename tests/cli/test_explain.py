import json

import pytest
from typer.testing import CliRunner

import tdlab
from tdlab.cli import app


def explain(line, *more):
    return CliRunner().invoke(app, ["explain", *line.split(), *more], catch_exceptions=False)


@pytest.mark.parametrize(
    ("options", "methods"),
    [
        ("--method sarsa --n 1,10", [tdlab.Sarsa(alpha=0.5), tdlab.Sarsa(n=10, alpha=0.5)]),
        ("--method sarsa,q-learning", [tdlab.Sarsa(alpha=0.5), tdlab.QLearning(alpha=0.5)]),
    ],
)
def test_json_has_the_librarys_updates(options, methods):
    result = json.loads(explain(f"windy {options} --alpha 0.5 --steps 40 --seed 2 --json").stdout)
    expected = tdlab.explain("windy", methods, steps=40, seed=2)
    assert (result["methods"], result["acting"]) == (expected.labels, expected.labels[0])
    assert result["updates"][0]["state"] == "3,0"
    for column in "method", "step", "action", "target", "new":
        assert [it[column] for it in result["updates"]] == expected.updates[column].tolist()


def test_it_prints_the_first_rows_and_writes_the_page(tmp_path):
    page = tmp_path / "windy.html"
    printed = explain(
        "windy --method tree-backup --n 3 --steps 20 --rows 5 --out", str(page)
    ).stdout
    assert [line[:4] for line in printed.splitlines() if line.startswith("1:")] == [
        f"1:{step} " for step in range(3, 8)
    ]
    expected = tdlab.explain("windy", tdlab.TreeBackup(n=3), steps=20)
    assert page.read_text(encoding="utf-8") == expected.html()


def test_it_never_overwrites_its_problem(tmp_path):
    text = "state,action,next_state,probability,reward\na,go,a,1,1\n"
    (model := tmp_path / "model.csv").write_text(text)
    with pytest.raises(tdlab.Error, match="overwritten"):
        explain("--steps 3", str(model), "--out", str(model))
    assert model.read_text() == text
