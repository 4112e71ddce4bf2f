"""A real cluster of worker processes, with every listener on loopback."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tdlab

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **loopback) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_the_numbers_equal_the_local_ones_though_a_worker_is_killed(client, small_blocks):
    study = {
        "problem": "cliff",
        "methods": tdlab.Sarsa(alpha=0.5, epsilon=0.1),
        "steps": 500_000,
        "seeds": 60,
        "measure": lambda run: {"lowest": run.values.min(), "steps": run.steps},
    }
    local = tdlab.compare(**study)
    victims, killed_at = list(client.run(os.getpid).values()), []

    def kill(done):
        if done > 0.2 and not killed_at:
            killed_at.append(done)
            os.kill(victims[0], signal.SIGKILL)

    remote = tdlab.compare(**study, executor=client, progress=kill)
    assert killed_at[0] < 0.5 and victims[0] not in client.run(os.getpid).values()
    assert remote.runs.equals(local.runs) and remote.curves.equals(local.curves)


def test_the_command_sends_a_users_rule_to_a_scheduler(client):
    rule = f"{Path(__file__).parents[2]}/examples/own_rule.py:Hysteretic"
    command = [
        sys.executable,
        "-m",
        "tdlab",
        "compare",
        "cliff",
        "--method",
        rule,
        "--episodes",
        "9",
        "--json",
    ]
    local, remote = (
        json.loads(subprocess.run(command + extra, capture_output=True, check=True).stdout)
        for extra in ([], ["--scheduler", client.scheduler.address])
    )
    assert remote == local
