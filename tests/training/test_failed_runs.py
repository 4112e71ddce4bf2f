"""A failure in the user's callback or environment loses nothing that was learned."""

import gymnasium
import numpy as np
import pytest

import tdlab

METHOD = tdlab.QLearning(alpha=0.5, epsilon=0.1)


def test_a_failing_callback_leaves_a_run_that_resumes_with_the_same_bits(tmp_path):
    def callback(run):
        return 1 / (run.steps != 300)

    how = {"steps": 400, "compiled": False}
    with pytest.raises(ZeroDivisionError, match="after 300 steps is saved in") as failure:
        tdlab.train("cliff", METHOD, callback=callback, checkpoints=4, save=tmp_path / "run", **how)
    assert failure.value.run.steps == 300 and not failure.value.run.finished
    resumed = tdlab.train("cliff", resume=tmp_path / "run", **how)
    assert np.array_equal(resumed.q, tdlab.train("cliff", METHOD, **how).q)


def test_a_failing_environment_leaves_the_run_in_its_error():
    class Dropping(gymnasium.Wrapper):
        calls = 0

        def step(self, action):
            self.calls += 1
            if self.calls > 50:
                raise ConnectionError
            return super().step(action)

    with pytest.raises(ConnectionError, match=r"in this error's \.run") as failure:
        tdlab.train(Dropping(tdlab.to_gymnasium("cliff")), METHOD, steps=400, compiled=False)
    assert failure.value.run.steps == 50 and failure.value.run.q.any()
