"""2048 with the standard learner: its scores, and its speed beside TDL2048+.

python benchmarks/game_2048.py [path of TDL2048+'s program] [--long]

TDL2048+ is github.com/moporgic/TDL2048; build it with `make`.
"""

import os
import re
import subprocess
import sys

from timing import at_least

import tdlab

METHOD = tdlab.QLearning(alpha=0.1, epsilon=0)
TARGETS = {10_000: 20_000, 100_000: 62_000}  # games, and the mean score of the last 1,000


def peer_speed(program, games):
    """Millions of moves a second: the better of ordinary and huge pages, which NumPy uses."""
    command = [program, "-n", "4x6patt", "-t", str(games // 1000), "-a", "0.1", "-s", "1", "-%"]
    speeds = []
    for pages in {}, {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}:
        done = subprocess.run(command, env=os.environ | pages, capture_output=True, text=True)
        speeds.append(float(re.search(r"summary \d+ms ([\d.]+)ops", done.stdout)[1]) / 1e6)
    print(f"TDL2048+: {speeds[0]:.2f} M moves/s, and {speeds[1]:.2f} with huge pages")
    return max(speeds)


if __name__ == "__main__":
    programs = [it for it in sys.argv[1:] if it != "--long"]
    tdlab.train("2048", METHOD, episodes=1)
    for games in list(TARGETS)[: 1 + ("--long" in sys.argv)]:
        run = tdlab.train("2048", METHOD, episodes=games)
        speed = run.steps / run.seconds / 1e6
        print(f"{games:,} games: {run.steps:,} moves in {run.seconds:.1f} s, {speed:.2f} M moves/s")
        at_least("mean score", run.episodes["return"].tail(1000).mean(), TARGETS[games])
        if programs and games == min(TARGETS):
            at_least("tdlab / TDL2048+", speed / peer_speed(programs[0], games), 1)
