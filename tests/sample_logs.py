"""Small logs, written as text or drawn from a model."""

import io

import pandas as pd

import tdlab

HEADER = "state,action,reward,next_state,terminated"


def log(*rows, header=HEADER):
    return pd.read_csv(io.StringIO("\n".join([header, *rows])))


def drawn(model, steps, seed=0, policy="uniform", gamma=0.9):
    method = tdlab.TD(policy=policy)
    return tdlab.train(model, method, gamma=gamma, steps=steps, seed=seed, log=True).log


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
