import gymnasium
import numpy as np
import pytest

import tdlab
from tdlab.base.budget import Budget
from tdlab.training.checkpoints import as_numbers, evenly_spaced, pauses
from tdlab.training.drivers import make_driver
from tdlab.training.episode_log import EpisodeLog
from tdlab.training.run import Run
from tdlab.training.task import Task


@pytest.mark.parametrize("stepped", [False, True])
@pytest.mark.parametrize(("unit", "length"), [("steps", 500), ("episodes", 7)])
def test_each_checkpoint_sees_the_run_of_that_length(stepped, unit, length):
    problem = gymnasium.Wrapper(gymnasium.make("FrozenLake-v1")) if stepped else "cliff"
    method = tdlab.Sarsa(alpha=0.5, epsilon=0.1, initial=1)
    task = Task.of(tdlab.load(problem), method, None, Budget(**{unit: length}))
    driver, checkpoints = make_driver(task, 3, EpisodeLog()), evenly_spaced(length, 3)
    runs = (Run(driver, {}) for pause in pauses(driver, checkpoints) if pause.at_checkpoint)
    seen = [(run.steps, run.finished, run.q) for run in runs]
    for (steps, finished, q), at in zip(seen, checkpoints.tolist(), strict=True):
        shorter = tdlab.train(problem, method, seed=3, **{unit: at})
        assert (steps, finished) == (shorter.steps, at == length)
        assert np.array_equal(q, shorter.q)


def test_a_reading_is_a_number_or_a_dict_of_numbers():
    assert as_numbers(np.float32(2), "f") == {"f": 2.0}
    assert as_numbers({"a": True, "b": np.array(3)}, "f") == {"a": 1.0, "b": 3.0}
    for wrong in None, "1", [1, 2], np.ones(2), {1: 1}, {"a": None}, {}:
        with pytest.raises(tdlab.Error, match="f must"):
            as_numbers(wrong, "f")
