"""The arguments of the studies in `released/format-1.zip`, which version 0.1.0 wrote."""

import numpy as np

import tdlab

SARSA = tdlab.Sarsa(alpha=0.5, epsilon=0.1)
SHORT = {"episodes": 4, "seeds": 4}


def shop(price=5.0):
    def reset(rng):
        return 0

    def step(state, action, rng):
        return 0, price * action * rng.random(), True

    return tdlab.Simulator(reset, step, states=1, actions=2)


STUDIES = {
    "grid": lambda: {"problem": "cliff", "methods": SARSA, "alpha": [0.1, 0.5], **SHORT},
    "defaults": lambda: {"problem": "cliff", "methods": ["sarsa", "q-learning"], **SHORT},
    "no-method": lambda: {"problem": "cliff", **SHORT},
    "prediction": lambda: {
        "problem": "walk5",
        "methods": tdlab.TD(alpha=0.1, policy="uniform", initial=np.full(7, 0.5)),
        **SHORT,
    },
    "value": lambda: {
        "problem": "cliff",
        "methods": SARSA,
        "gamma": 0.9,
        "measure": "value",
        **SHORT,
    },
    "policy": lambda: {
        "problem": "cliff",
        "methods": tdlab.MonteCarlo(exploring_starts=True, policy=tdlab.solve("cliff").policy),
        **SHORT,
    },
    "simulator": lambda: {"problem": shop(), "methods": SARSA, **SHORT},
    "tiles": lambda: {"problem": "CartPole-v1", **SHORT},
    "environment": lambda: {"problem": "Acrobot-v1", "methods": SARSA, "time_limit": 5, **SHORT},
}
