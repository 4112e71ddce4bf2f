"""The simulator of lost sales is the problem that the model describes."""

import numpy as np
import pytest

import tdlab


class Demand:
    def __init__(self, amount):
        self.poisson = lambda mean: amount


@pytest.mark.parametrize("lead_time", [1, 3])
def test_the_simulator_has_the_models_actions_costs_and_next_states(lead_time):
    from scipy.stats import poisson

    model = tdlab.load("lost-sales", lead_time=lead_time, penalty=9)
    simulator = tdlab.load("lost-sales", lead_time=lead_time, penalty=9, simulator=True)
    best, demands = tdlab.solve(model), range(40)
    for index in range(0, len(model.states), 7 if lead_time > 1 else 1):
        state = model.states[index]
        orders = [it for it in range(simulator.actions) if simulator.allowed(state, it)]
        assert orders == model.pairs.action[model.pairs.of(index)].tolist()
        steps = [simulator.step(state, best.policy(state), Demand(it)) for it in demands]
        backups = [cost + best.values[model.states.index(to)] for to, cost, _ in steps]
        expected = np.dot(poisson.pmf(demands, 5), backups)
        assert expected == pytest.approx(best.start_value + best.values[index], abs=1e-4)


def test_a_long_lead_time_gives_a_simulator():
    assert isinstance(tdlab.load("lost-sales", lead_time=5), tdlab.Simulator)
    with pytest.raises(tdlab.Error, match="lead_time must be"):
        tdlab.load("lost-sales", lead_time=51)
