"""Whole commands, from a cold and a warm compile cache, beside importing Numba and Gymnasium.

pip install mdplib      # on Python 3.12 or later
python benchmarks/startup.py
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import at_most, best_seconds

TRAIN = "train Taxi-v4 --steps 1000000"
OTHERS = (
    "--help",
    "solve Taxi-v4",
    "evaluate Taxi-v4",
    "compare cliff --episodes 500",
    "explain windy",
)
MDPLIB = f"""
import sys, gymnasium
sys.path.append({str(Path(__file__).parent)!r})
from learning import mdplib_job
mdplib_job(gymnasium.make("Taxi-v4"), sarsa=False, steps=1_000_000)()
"""


def python(*arguments, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)


def cold():
    with tempfile.TemporaryDirectory() as empty:
        python("-m", "tdlab", *TRAIN.split(), cache=empty)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        jobs = {
            it: partial(python, "-m", "tdlab", *it.split(), cache=cache) for it in (TRAIN, *OTHERS)
        }
        jobs["the same training in mdplib"] = partial(python, "-c", MDPLIB, cache=cache)
        baseline = partial(python, "-c", "import numba, gymnasium", cache=cache)
        seconds = best_seconds(jobs | {"baseline": baseline}) | best_seconds({"cold": cold}, 2)
    for name, taken in seconds.items():
        print(f"{name}: {taken:.2f} s")
    at_most("warm train / baseline", seconds[TRAIN] / seconds["baseline"], 3)
    at_most("first train / baseline", seconds["cold"] / seconds["baseline"], 10)
