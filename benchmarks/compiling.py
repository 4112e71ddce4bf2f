"""How long people wait for compiled code, in units of the time to import Numba and Gymnasium."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SHOP = """
import tdlab

def make(price):
    def step(stock, order, rng):
        stock = min(stock + order, 10)
        sold = min(stock, rng.poisson(3))
        return stock - sold, price * sold - 2 * order - 0.5 * stock, False

    return tdlab.Simulator(lambda rng: 0, step, states=11, actions=6, gamma=0.9, time_limit=100)

shop = make(5.0)
"""
SWEEP = """
import resource, tdlab, shop

peaks = []
for price in range(30):
    tdlab.train(shop.make({kind}(price)), steps=10_000)
    peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
print(f"  {{(peaks[-1] - peaks[0]) / 1024:.0f}} MB more after the last than after the first")
"""


def seconds(folder: str, cache: str, *arguments: str) -> tuple[float, str]:
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, cache))}
    command, began = [sys.executable, *arguments], time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=True
    )
    return time.perf_counter() - began, done.stdout


def main() -> None:
    train = "-m", "tdlab", "train", "--steps", "1000000"
    jobs = {
        "Taxi, with an empty cache": ("taxi", *train, "Taxi-v4"),
        "a simulator, with an empty cache": ("shop", *train, "shop.py:shop"),
        "the same again, in a new process": ("shop", *train, "shop.py:shop"),
        "30 simulators that differ in a float": ("floats", "-c", SWEEP.format(kind="float")),
        "30 simulators that differ in an integer": ("integers", "-c", SWEEP.format(kind="int")),
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "shop.py").write_text(SHOP)
        unit = min(seconds(folder, "", "-c", "import numba, gymnasium")[0] for _ in range(3))
        print(f"one unit: {unit:.2f} s")
        for name, job in jobs.items():
            taken, printed = seconds(folder, *job)
            print(f"{name}: {taken:.2f} s, {taken / unit:.1f} units")
            if "-c" in job:
                print(printed, end="")


if __name__ == "__main__":
    main()
