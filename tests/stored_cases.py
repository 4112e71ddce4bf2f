"""One of everything that a user can store, made through the public interface alone.

Run as a script, it writes them all to a zip file, beside the answers that they give. Do that with
each release, and add the file to `tests/training/saved/`, where every later release must open it:

    PYTHONPATH=<the release's src> python tests/stored_cases.py tests/training/saved/<version>.zip

Files are tied to the code of the problems and rules below, so add to these but never edit them.
"""

import json
import pickle
import sys
import tempfile
import zipfile
from functools import cache, partial
from pathlib import Path

import cloudpickle
import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

import tdlab

PRICE = 2.0
STEPS, MORE_STEPS = 203, 300
FADING = tdlab.Linear(0.5, 0.1, steps=300)
TILES = tdlab.Tiles(tilings=2, bins=3)


def empty_shelf(rng):
    return 0


def sell(stock, order, rng):
    sold = min(stock + order, int(rng.integers(3)))
    return min(stock + order - sold, 3), PRICE * sold - order, rng.random() < 0.1


def middle(rng):
    return 0.5


def drift(x, push, rng):
    x += 0.2 * (push - 0.5) + 0.1 * rng.normal()
    return x, x, not 0 < x < 1


def towards_the_goal(observation):
    return 2 if observation[1] >= 0 else 0


class Corridor(gymnasium.Env):
    """Jumping, action 2, is allowed only from even cells."""

    observation_space, action_space = Discrete(6), Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return self.cell, {"action_mask": mask_of(self.cell)}

    def step(self, action):
        self.cell = int(np.clip(self.cell + (-1, 1, 2)[action], 0, 5))
        info = {"action_mask": mask_of(self.cell)}
        return self.cell, self.np_random.normal(-1), self.cell == 5, False, info


class MaskedByMethod(gymnasium.Wrapper):
    """The first release overlooked masks that are given in this way."""

    def __init__(self):
        super().__init__(Corridor())

    def reset(self, **options):
        return self.env.reset(**options)[0], {}

    def step(self, action):
        return *self.env.step(action)[:4], {}

    def action_masks(self):
        return mask_of(self.env.cell)


class MaskedByObservation(gymnasium.ObservationWrapper):
    """And in this."""

    def __init__(self):
        super().__init__(MaskedByMethod())
        self.observation_space = Dict(cell=Discrete(6), action_mask=MultiBinary(3))

    def observation(self, cell):
        return {"cell": cell, "action_mask": mask_of(cell)}


def mask_of(cell):
    return np.array([1, 1, cell % 2 == 0], np.int8)


def own_rule(name="Curious"):
    class Curious(tdlab.Rule):
        bonus: float = 0.5

        def __init__(self, setup):
            super().__init__(setup)
            self.tries, self.total = setup.zeros(), 0.0
            self.slow, self.critic = setup.action_values(), setup.state_values()

        def step(self, S, A, R, S2, terminated, truncated):
            self.tries[S, A] += 1
            self.total += R
            G = R + self.bonus / self.tries[S, A] + 0.01 * self.total
            self.slow.move(S, A, G, 0.1)
            self.Q.move(S, A, G + (0.0 if terminated else self.slow.max(S2)), self.alpha(S, A))
            return self.policy.choose(self.Q, S2)

    Curious.__name__ = name
    return Curious


Curious = tdlab.method(own_rule())


@cache
def lake():
    return tdlab.load("FrozenLake-v1", reward_schedule=(1, -1, -0.1), time_limit=7)


def shop():
    return tdlab.Simulator(empty_shelf, sell, states=4, actions=[3, 3, 2, 1], gamma=0.9)


def drifter():
    return tdlab.Simulator(middle, drift, low=0, high=1, actions=2, time_limit=20)


def car():
    return tdlab.load("MountainCar-v0")


def gambler():
    return tdlab.load("gambler", goal=20)  # more actions than fit a vector


def machine():
    def outcomes(state):
        if state == ("worn", 1):
            return {"mend": [(1.0, ("new", 0), 5.0, False)], "scrap": [(1.0, None, 9.0, True)]}
        return {"run": [(0.5, state, 0.0, False), (0.5, ("worn", 1), 1.0, False)]}

    return tdlab.Model.from_function(
        outcomes, ("new", 0), columns=["wear", "age"], costs=True, gamma=0.9, name="machine"
    )


def acrobot():
    return gymnasium.make("Acrobot-v1", max_episode_steps=9)


LEARNERS = {
    "q-learning": tdlab.QLearning(),
    "softmax": tdlab.QLearning(temperature=0.5),
    "cooling": tdlab.Sarsa(temperature=FADING),
    "sarsa": tdlab.Sarsa(n=3, epsilon=tdlab.Visits(0.5)),
    "ratios": tdlab.Sarsa(n=2, target="uniform", epsilon=FADING),
    "expected": tdlab.ExpectedSarsa(n=3, epsilon=FADING),
    "double": tdlab.DoubleQLearning(),
    "tree": tdlab.TreeBackup(target=[0, 1, 2, 3] * 4, initial=np.arange(16.0)),
    "sigma": tdlab.QSigma(n=3),
    "td": tdlab.TD(n=3),
    "td-lambda": tdlab.TDLambda(trace="true-online"),
    "sarsa-lambda": tdlab.SarsaLambda(trace="true-online", epsilon=FADING),
    "q-lambda": tdlab.QLambda(),
    "retrace": tdlab.Retrace(),
    "monte-carlo": tdlab.MonteCarlo(epsilon=FADING),
    "weighted": tdlab.MonteCarlo(target="greedy"),
    "starts": tdlab.MonteCarlo(exploring_starts=True, epsilon=FADING),
    "dyna": tdlab.DynaQ(planning=2),
    "sweeping": tdlab.PrioritizedSweeping(planning=2),
    "own-rule": Curious(bonus=0.25),
}
ON_TILES = {"alpha": FADING, "tiles": TILES}
# Each run's problem and method.
RUNS = {name: (lake, method) for name, method in LEARNERS.items()} | {
    "wide": (gambler, tdlab.QLearning()),
    "costs": (machine, tdlab.QLearning()),
    "simulator": (shop, tdlab.QLearning()),
    "own-tiles": (drifter, tdlab.SarsaLambda(epsilon=FADING, **ON_TILES)),
    "car": (car, tdlab.Sarsa(n=4, epsilon=FADING, **ON_TILES)),
    "car-double": (car, tdlab.DoubleQLearning(epsilon=FADING, **ON_TILES)),
    "car-values": (car, tdlab.TD(**ON_TILES)),
    "masks": (Corridor, tdlab.QLearning(initial=np.arange(18.0).reshape(6, 3))),
    "stepped-tiles": (acrobot, tdlab.QLearning(epsilon=FADING, **ON_TILES)),
}


def run(name, **options):
    problem, method = RUNS[name]
    return tdlab.train(problem(), method, steps=STEPS, seed=3, compiled=False, **options)


def steered(policy=towards_the_goal):
    return tdlab.train(car(), tdlab.TD(policy=policy, **ON_TILES), steps=STEPS, compiled=False)


def agent(method, states=None, *, steps=20, masked=False, compiled=False, ended=False):
    states = states or Discrete(6)
    made = tdlab.Agent(method, states, Discrete(3), steps=100, seed=1, compiled=compiled)
    if steps:
        made.begin(observation(made, 0), mask=mask_of(0) if masked else None)
        feed(made, steps, masked=masked)
    if ended:
        made.step(1.0, observation(made, 1), True)
    return made


def observation(agent, t):
    """One that suits the agent's space."""
    if agent.values is None:
        return np.array([t % 7 / 7, t % 3 / 3])
    return t % 6 if len(agent.values) == 6 else {"a": t % 2, "b": np.array([t % 2, t % 3])}


def feed(agent, steps, *, masked):
    return [
        agent.step(t % 3 - 1.0, observation(agent, t), False, mask=mask_of(t) if masked else None)
        for t in range(steps)
    ]


def fit(**options):
    log = Path(__file__).parents[1] / "examples" / "maintenance_log.csv"
    return tdlab.fit(log, gamma=0.9, **options)


def study(problem, methods, **options):
    return tdlab.compare(problem, methods, seeds=4, workers=1, points=3, **options)


def started(problem):
    env = tdlab.to_gymnasium(problem)
    env.reset(seed=1)
    env.step(0)
    return env


ERRORS = "ConvergenceWarning DivergenceError Error UnboundedError UndefinedError WorkLimitError"
SQUARE = Box(0, 1, (2,))
PICKLES = {
    **{f"run {name}": partial(run, name) for name in RUNS if name != "own-rule"},
    "run with log": partial(run, "sarsa", log=True),
    "run steered": steered,
    "run steered by tiles": lambda: steered(run("car").policy),
    "agent fresh": partial(agent, "sarsa", steps=0),
    "agent compiled": partial(agent, "q-learning", compiled=True),
    "agent between episodes": partial(agent, "monte-carlo", ended=True),
    "agent mid-episode": partial(agent, tdlab.Sarsa(n=3)),
    "agent masked": partial(agent, "q-lambda", masked=True),
    "agent given": partial(agent, tdlab.TD(policy=[0, 1, 2] * 2)),
    "agent nested": partial(agent, "dyna-q", Dict(a=Discrete(2), b=MultiDiscrete([2, 3]))),
    "agent tiles": partial(agent, tdlab.SarsaLambda(tiles=TILES), SQUARE),
    "solution": lambda: tdlab.solve(machine(), history=True),
    "solution horizon": lambda: tdlab.solve(lake(), horizon=5),
    "solution undiscounted": lambda: tdlab.solve("gambler", goal=6),
    "evaluation": lambda: tdlab.evaluate("gridworld"),
    "evaluation horizon": lambda: tdlab.evaluate(lake(), horizon=5),
    "policy": lambda: tdlab.solve(lake()).policy,
    "policy of a fit": lambda: fit().policy,
    "policy tiled": lambda: run("car").policy,
    "policy tiled double": lambda: run("car-double").policy,
    "policy tiled values": lambda: run("car-values").policy,
    "policy tiled steered": lambda: steered().policy,
    "fit": fit,
    "fit greedy": partial(fit, greedy=True),
    "fit cautious": partial(fit, min_count=300),
    "fit given": partial(fit, policy="behaviour"),
    "study": lambda: study(lake(), "q-learning", alpha=[0.1, 0.5], episodes=5),
    "study rms": lambda: study("walk5", tdlab.TD(alpha=0.1), episodes=5),
    "model": machine,
    "model grid": lambda: tdlab.load("windy"),
    "simulator": shop,
    "simulator built-in": car,
    "environment": lambda: tdlab.load(Corridor()),
    "gymnasium model": lambda: started(lake()),
    "gymnasium simulator": lambda: started(shop()),
    "settings": lambda: [*LEARNERS.values(), FADING, tdlab.Exponential(1, 0.1), TILES],
    "score": lambda: run("simulator").test(5),
    "interval": lambda: fit().gain,
    "errors": lambda: [getattr(tdlab, name)("why") for name in ERRORS.split()],
}
# The first release could store these only with cloudpickle, whose files suit one Python version.
CLOUDPICKLES = {
    "explanation": lambda: tdlab.explain(machine(), ["sarsa", "double-q-learning"], steps=6),
    "explanation traces": lambda: tdlab.explain("walk5", "td-lambda", steps=6),
    "explanation tiles": lambda: tdlab.explain(car(), tdlab.Sarsa(**ON_TILES), steps=4),
    "agent own-rule": partial(agent, Curious()),
    "run own-rule": partial(run, "own-rule"),
    "agent notebook": lambda: agent(tdlab.method(own_rule("InANotebook"))(bonus=0.25)),
}


def answers(thing, name):
    """What a user would ask of it, as plain data. An agent or an environment moves on."""
    return json.loads(json.dumps(_ASK[name.split()[0]](thing, name), default=_plain))


def _plain(value):
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def learned(result):
    if result.values is None:
        points = np.linspace(-0.5, 0.5, 4)[:, None] * [1, 0.1, 1, 1, 1, 1]
        dimensions = int(repr(result.policy).split()[2])
        return [result.policy.action_values(point[:dimensions]).tolist() for point in points]
    return [result.values, result.q]


def _of_run(run, name):
    facts = run.steps, run.episode_count, run.gamma, run.seed, run.method.name, run.problem.name
    asked = {"facts": facts, "learned": learned(run), "returns": run.episodes["return"]}
    if "steered" not in name:
        resumed = tdlab.train(run.problem, resume=run, steps=MORE_STEPS, compiled=False)
        asked["resumed"] = learned(resumed)
    return asked | {"rewards": None if run.log is None else run.log["reward"]}


def _of_agent(agent, name):
    before, masked = learned(agent), "masked" in name
    if "fresh" in name or "between" in name:
        agent.begin(0)
    return {"before": before, "actions": feed(agent, 30, masked=masked), "after": learned(agent)}


def _of_evaluation(result, name):
    asked = learned(result), result.start_value, result.horizon, result.policy.weights
    best = [result.optimal_actions(s) for s in result.model.states if "solution" in name]
    later = result.policy.at(4).weights if name == "solution horizon" else None
    return asked, best, later, [iterate.values for iterate in result.history], result.notes


def _of_policy(policy, name):
    if "tiled" not in name:
        return [
            policy.probabilities(state) for state in (("new", "good") if "fit" in name else (0, 9))
        ]
    points = [(-0.5, 0.0), (-0.6, -0.01), (0.1, 0.05)]
    return [(policy(it), policy.probabilities(it), policy.action_values(it)) for it in points]


def _of_fit(fit, name):
    numbers = fit.start_value, fit.low, fit.high, fit.behaviour_value, fit.coverage.rows
    return learned(fit), numbers, fit.counts, fit.notes


def _of_study(study, name):
    means = study.summary["mean"], study.curves["mean"], study.runs["return"]
    return study.scores, means, study.summary["method"], study.gamma, study.problem.name


def _of_model(model, name):
    solution = tdlab.solve(model)
    return list(model.states), list(model.actions), model.reward, solution.values.round(4)


def _of_problem(problem, name):
    table = learned(tdlab.train(problem, tdlab.QLearning(), steps=9, compiled=False))
    return problem.name, problem.gamma, problem.time_limit, table


def _of_explanation(explanation, name):
    return explanation.updates[["state", "target", "old", "new"]].to_numpy(), explanation.gamma


_ASK = {
    "run": _of_run,
    "agent": _of_agent,
    "solution": _of_evaluation,
    "evaluation": _of_evaluation,
    "policy": _of_policy,
    "fit": _of_fit,
    "study": _of_study,
    "model": _of_model,
    "simulator": _of_problem,
    "environment": _of_problem,
    "gymnasium": lambda env, _: [env.step(0)[:4]],
    "settings": lambda all, _: [(type(it).__name__, str(it)) for it in all],
    "score": lambda it, _: (it.mean, it.low, it.high, it.episodes, it.cut),
    "interval": lambda it, _: (it.mean, it.low, it.high),
    "errors": lambda all, _: [(type(it) is getattr(tdlab, type(it).__name__), it) for it in all],
    "explanation": _of_explanation,
}


def assert_alike(found, expected):
    """Equal answers, but for the last digits, in which libraries of mathematics differ."""
    if isinstance(expected, dict):
        found, expected = list(found.items()), list(expected.items())
    if isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair)
    elif isinstance(expected, float):
        assert np.isclose(found, expected, rtol=1e-12, atol=1e-12, equal_nan=True), (
            found,
            expected,
        )
    else:
        assert found == expected, (found, expected)


def dumps(thing, name):
    return (cloudpickle if "notebook" in name else pickle).dumps(thing)


def write(path):
    expected = {"python": sys.version_info[:2]}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
        for name, make in (PICKLES | CLOUDPICKLES).items():
            packed = (pickle if name in PICKLES else cloudpickle).dumps(thing := make())
            archive.writestr(f"{name}.pickle", packed)
            expected[name] = answers(thing, name)
        with tempfile.TemporaryDirectory() as folder:
            for name in RUNS:
                run(name, save=Path(folder, name))
                archive.write(Path(folder, name), f"{name}.tdlab")
            for env in MaskedByMethod, MaskedByObservation:
                name = env.__name__
                expected[name] = tdlab.train(env(), steps=50, save=Path(folder, name)).q.tolist()
                archive.write(Path(folder, name), name)
        archive.writestr("answers.json", json.dumps(expected))


if __name__ == "__main__":
    import stored_cases  # so that pickles name this module, and not __main__

    stored_cases.write(sys.argv[1])
