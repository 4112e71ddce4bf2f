import copy
import gc
import pickle
import threading
from types import SimpleNamespace

import cloudpickle
import gymnasium
import pytest
from gymnasium.utils import EzPickle

import tdlab
from tdlab.problems.loading import opened


class Counter(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self):
        self.pay = 1

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 1, self.pay, True, False, {}


class Locked(Counter, EzPickle):
    def __init__(self):
        EzPickle.__init__(self)
        self.pay, self.prices = 1, [1, 2]
        self.engine = SimpleNamespace(lock=threading.Lock(), speed=1, prices=self.prices)


@pytest.fixture
def closed(monkeypatch):
    """The environments of this file's classes that have been closed."""
    gc.collect()
    found = []
    monkeypatch.setattr(Counter, "close", lambda env: found.append(env))
    return found


def test_what_tdlab_makes_or_copies_is_closed_once(closed):
    with opened(Counter, time_limit=3) as problem:
        with problem.fresh() as twin:
            assert not closed
        assert closed == [twin.env.unwrapped]
    problem.close()
    assert closed == [twin.env.unwrapped, problem.env.unwrapped]


def test_an_environment_stays_open_for_as_long_as_its_run_can_be_tested(closed):
    run = tdlab.train(Counter, steps=2, compiled=False)
    gc.collect()
    assert (run.test(1).mean, closed) == (1, [])
    del run
    gc.collect()
    assert len(closed) == 1


def test_an_environment_is_closed_after_a_refusal_and_once_its_model_is_read(closed):
    class Lake(gymnasium.envs.toy_text.FrozenLakeEnv):
        close = Counter.close

    with pytest.raises(tdlab.Error, match="no exact model"):
        tdlab.solve(Counter)
    with pytest.raises(tdlab.Error, match="need a model"):
        tdlab.load(Counter, start=0)
    tdlab.load(Lake)
    assert list(map(type, closed)) == [Counter, Counter, Lake]


def test_the_users_own_is_never_closed(closed):
    with opened(Counter()) as problem:
        copy.copy(problem).close()
    loaded = tdlab.load(Counter)
    with opened(loaded, time_limit=3):
        pass
    tdlab.to_gymnasium(Counter)
    gc.collect()
    assert closed == []


@pytest.mark.parametrize("duplicate", [lambda it: it.fresh(), copy.deepcopy, "pickle"])
def test_a_copy_keeps_what_was_set_after_construction(duplicate):
    env = Locked()
    env.pay, env.engine.speed, env.bonus = 100, 7, 3
    problem = tdlab.load(gymnasium.Wrapper(env))
    twin = pickle.loads(cloudpickle.dumps(problem)) if duplicate == "pickle" else duplicate(problem)
    core = twin.env.unwrapped
    assert (core.pay, core.engine.speed, core.bonus) == (100, 7, 3)
    assert core.engine is not env.engine
    assert core.prices is core.engine.prices is not env.prices


def test_what_cannot_be_copied_is_refused():
    env = Counter()
    env.lock = threading.Lock()
    with pytest.raises(tdlab.Error, match=r"cannot be copied.*EzPickle"):
        tdlab.load(env).fresh()


def test_copying_leaves_a_notebooks_class_reading_the_notebooks_variables():
    notebook = {"__name__": "__main__", "Counter": Counter, "PAY": 1}
    exec("class Shop(Counter):\n def step(self, a): return 1, PAY, True, False, {}", notebook)
    env = notebook["Shop"]()
    tdlab.load(env).fresh()
    notebook["PAY"] = 100
    assert env.step(0)[1] == 100
