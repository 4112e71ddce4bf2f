import pytest

import tdlab


@pytest.mark.parametrize(
    ("options", "methods"),
    [
        ("--method sarsa --n 1,10", [tdlab.Sarsa(alpha=0.5), tdlab.Sarsa(n=10, alpha=0.5)]),
        ("--method sarsa,q-learning", [tdlab.Sarsa(alpha=0.5), tdlab.QLearning(alpha=0.5)]),
    ],
)
def test_json_has_the_librarys_updates(result, options, methods):
    shown = result(f"explain windy {options} --alpha 0.5 --steps 40 --seed 2")
    expected = tdlab.explain("windy", methods, steps=40, seed=2)
    assert (shown["methods"], shown["acting"]) == (expected.labels, None)
    assert shown["updates"][0]["state"] == "3,0"
    for column in "method", "step", "action", "target", "new":
        assert [it[column] for it in shown["updates"]] == expected.updates[column].tolist()


def test_shared_experience_is_an_option_and_no_option_is_ignored(result, said):
    line = "explain windy --steps 5 --method sarsa"
    assert result(f"{line},td --experience shared")["acting"] == "sarsa"
    assert "two methods" in said(f"{line} --experience shared", 2)
    assert "--rows would have no effect" in said(f"{line} --rows 3 --json", 2)
    assert ".html for the page" in said("explain unknown --out a.txt", 2)


def test_it_prints_the_first_rows_and_writes_the_page(said, tmp_path):
    printed = said("explain windy --method tree-backup --n 3 --steps 20 --rows 5 --out windy.html")
    assert [line[:4] for line in printed.splitlines() if line.startswith("1:")] == [
        f"1:{step} " for step in range(3, 8)
    ]
    expected = tdlab.explain("windy", tdlab.TreeBackup(n=3), steps=20)
    assert (tmp_path / "windy.html").read_text(encoding="utf-8") == expected.html()
