import pandas as pd
import pytest


def test_the_average(said, result):
    assert "average cost per step from the start is 4.395" in said("solve lost-sales")
    best = result("evaluate gambler -o goal=2 --policy optimal --average")
    assert best["average"] and best["gain"]["1"] == best["start_value"] == pytest.approx(0.4)
    assert not result("solve access-control --gamma 0.9")["average"]
    assert "average and gamma" in said("solve cliff --average --gamma 0.9", 2)


@pytest.mark.parametrize("verb", ["solve", "evaluate"])
@pytest.mark.parametrize("limit", ["--time-limit 5", "-o time_limit=5", "-o max_episode_steps=5"])
def test_a_time_limit_points_to_the_horizon(said, verb, limit):
    assert "--horizon" in said(f"{verb} FrozenLake-v1 {limit}", 2)


def test_the_optimal_policy_is_optimal_for_the_horizon(result):
    earned = result("evaluate FrozenLake-v1 --policy optimal --gamma 1 --horizon 100")
    assert earned["start_value"] == pytest.approx(0.7441902878)


def test_a_policy_for_the_average_reads_back(result):
    best = result("solve lost-sales -o lead_time=1 --out policy.csv")
    earned = result("evaluate lost-sales -o lead_time=1 --policy policy.csv")
    assert earned["gain"] == pytest.approx(best["gain"])


def test_evaluate_writes_the_whole_policy(result):
    uniform = result("evaluate gridworld --out policy.csv")
    assert set(pd.read_csv("policy.csv")["probability"].dropna()) == {0.25}
    assert result("evaluate gridworld --policy policy.csv")["values"] == uniform["values"]
