import numpy as np
import pandas as pd
import pytest

import tdlab
from tdlab.cli.files import write_tables
from tdlab.problems.policies import as_policy


def test_a_policy_that_mixes_actions_reads_back_whole(tmp_path):
    policy = {(row, column): "up" for row in range(2) for column in range(2)}
    policy[0, 0] = {"right": 0.25, "down": 0.75}
    result = tdlab.evaluate(tdlab.gridworld(["S.", ".G"]), policy)
    write_tables(result, tmp_path / "policy.csv", None, every_action=True)
    table = pd.read_csv(tmp_path / "policy.csv")
    assert list(table) == ["row", "column", "action", "probability", "value"]
    assert table.value.tolist() == pytest.approx(result.values[[0, 0, 1, 2, 3]])
    assert np.array_equal(
        as_policy(tmp_path / "policy.csv", result.pairs).weights, result.policy.weights
    )


def test_a_logs_policy_has_rows_only_for_its_states(tmp_path):
    log = pd.DataFrame({"s": [5, 5, 2], "a": ["x", "y", "x"], "r": 1, "sp": 7, "done": True})
    write_tables(tdlab.fit(log, policy="behaviour"), tmp_path / "p.csv", None, every_action=True)
    table = pd.read_csv(tmp_path / "p.csv").dropna(subset="action")
    rows = table[["state", "action", "probability"]].to_numpy().tolist()
    assert rows == [[2, "x", 1], [5, "x", 0.5], [5, "y", 0.5]]
