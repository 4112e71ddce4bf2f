"""Small logs, written as text or drawn from a model."""

import io

import numpy as np
import pandas as pd

import tdlab

HEADER = "state,action,reward,next_state,terminated"


def log(*rows, header=HEADER):
    return pd.read_csv(io.StringIO("\n".join([header, *rows])))


def drawn(model, steps, seed=0, policy="uniform", gamma=0.9):
    method = tdlab.TD(policy=policy)
    return tdlab.train(model, method, gamma=gamma, steps=steps, seed=seed, log=True).log


def completed(fitted, model):
    """The fitted policy on the model, with uniform actions wherever it gives none."""
    uniform = tdlab.Policy.uniform(model.pairs)
    seen = set(fitted.table()["state"])
    return {
        state: (state in seen and fitted.policy.probabilities(state))
        or uniform.probabilities(state)
        or None
        for state in model.states
    }


def retries(episodes, seed=0, limit=2):
    """Paying costs 4. Trying again costs 1 and works one time in five, so it costs 5 in all.

    The behaviour pays one time in five, and is worth -40 / 9. Episodes are cut at the `limit`.
    """
    random, rows = np.random.default_rng(seed), []
    for episode in range(episodes):
        for step in range(1, limit + 1):
            pays, works = random.random(2) < 0.2
            action, done = ("pay", -4) if pays else ("retry", -1), pays or works
            rows.append((episode, "open", *action, int(done), int(step == limit and not done)))
            if done:
                break
    columns = ["episode", "state", "action", "reward", "terminated", "truncated"]
    return pd.DataFrame(rows, columns=columns)


def by_label(fitted):
    return dict(zip(fitted.pairs.states, fitted.values.tolist(), strict=True))


def example_6_4():
    return log("A,go,0,B,0", "B,go,0,END,1", *["B,go,1,END,1"] * 6, "B,go,0,END,1")


def ladder(**settings):
    """Three rungs. Climbing can slip, and jumping off pays less the earlier it is done."""

    def outcomes(rung):
        up = (0.8, None, 10, True) if rung == 2 else (0.8, rung + 1, -1, False)
        return {
            "climb": [up, (0.2, 0, -1, False)],
            "jump": [(0.5, None, rung, True), (0.5, None, rung - 2, True)],
        }

    return tdlab.Model.from_function(outcomes, 0, **settings)
