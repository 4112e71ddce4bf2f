import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import pytest

import tdlab
from tdlab.studies import executors

SARSA = tdlab.Sarsa(alpha=0.5, epsilon=0.1)


def test_any_executor_gives_the_local_numbers(small_blocks):
    own = {"episodes": 30, "seeds": 5, "measure": lambda run: run.values.min()}
    with ThreadPoolExecutor(2) as pool:
        sent = tdlab.compare("cliff", SARSA, executor=pool, **own)
    assert sent.curves.equals(tdlab.compare("cliff", SARSA, **own).curves)


def test_a_measure_that_cannot_be_sent_is_refused():
    lock = threading.Lock()
    with ThreadPoolExecutor(1) as pool, pytest.raises(tdlab.Error, match="cannot be sent"):
        tdlab.compare("cliff", SARSA, steps=10, executor=pool, measure=lambda run: lock.locked())


def test_a_users_measure_is_never_called_twice_at_once(small_blocks):
    inside = []

    def callers(run):
        inside.append(run)
        time.sleep(0.001)
        count = len(inside)
        inside.pop()
        return count

    study = tdlab.compare("cliff", SARSA, steps=10, seeds=8, workers=4, measure=callers)
    assert set(study.curves["mean"]) == {1}


@pytest.mark.slow
def test_an_environment_and_its_measure_run_in_worker_processes(
    small_blocks, tmp_path, monkeypatch
):
    (tmp_path / "beside_the_study.py").write_text("def lowest(run): return run.values.min()")
    monkeypatch.syspath_prepend(tmp_path)
    from beside_the_study import lowest

    env = gymnasium.Wrapper(gymnasium.make("Taxi-v4"))
    own = {"episodes": 2, "compiled": False}
    study = tdlab.compare(env, SARSA, seeds=4, workers=2, measure=lowest, **own)
    assert study.scores[0, 3] == lowest(tdlab.train(env, SARSA, seed=3, **own))


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_stops_costly_steps_and_keeps_finished_work(tmp_path, name):
    """The second setting would take hours."""
    number, dyna = getattr(signal, name), tdlab.DynaQ(alpha=0.5, epsilon=0.1)
    own = {"planning": [0, 1_000_000], "episodes": 10_000, "seeds": 2, "workers": 2}
    threads, done = threading.active_count(), []

    def send(fraction):
        done.append(fraction)
        signal.raise_signal(number)

    with pytest.raises(executors.Stopped) as stop:
        tdlab.compare("cliff", dyna, out=tmp_path, progress=send, **own)
    assert stop.value.signal == number and threading.active_count() <= threads
    assert done == [0.5] and (tmp_path / "progress.jsonl").read_text().startswith("\n[0, 0,")


@pytest.mark.slow
def test_a_signal_kills_worker_processes_without_cancelling(monkeypatch, small_blocks):
    """A cancelled future can make the pool's thread die with a traceback."""
    submitted = []

    def press(pending, *_):
        submitted.extend(pending)
        raise KeyboardInterrupt

    monkeypatch.setattr(executors, "wait", press)
    with pytest.raises(KeyboardInterrupt):
        tdlab.compare("Acrobot-v1", SARSA, steps=10**6, seeds=20, workers=2)
    assert {(future.done(), future.cancelled()) for future in submitted} == {(True, False)}


@pytest.mark.slow
def test_one_signal_ends_the_command_though_a_simulator_is_stuck(tmp_path):
    (tmp_path / "stuck.py").write_text(
        """
import tdlab
def reset(rng): return 0
def step(state, action, rng):
    while state == 30_000 and rng.random() < 2: pass
    return state + 1, 1.0, False
stuck = tdlab.Simulator(reset, step, states=10**6, actions=2, time_limit=10**5)
"""
    )
    command = [sys.executable, "-m", "tdlab", "compare", "stuck.py:stuck", "--method", "sarsa"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Compiling" in process.stderr.readline()
            time.sleep(5)
            os.kill(process.pid, signal.SIGTERM)
            assert process.wait(30) == 128 + signal.SIGTERM and "Stopped" in process.stderr.read()
        finally:
            process.kill()
