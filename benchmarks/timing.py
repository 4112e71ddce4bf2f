"""What every benchmark shares: timing rivals side by side, and judging a figure by its target."""

import time
from collections.abc import Callable


def best_seconds(jobs: dict[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Each job's best time. The jobs take turns, after a warm-up, so noise hits them alike."""
    best = dict.fromkeys(jobs, float("inf"))
    for round_ in range(rounds + 1):
        for name, job in jobs.items():
            began = time.perf_counter()
            job()
            if round_:
                best[name] = min(best[name], time.perf_counter() - began)
    return best


def at_least(what: str, figure: float, target: float) -> None:
    _judge(what, figure, f"at least {target:g}", figure >= target)


def at_most(what: str, figure: float, target: float) -> None:
    _judge(what, figure, f"at most {target:g}", figure <= target)


def _judge(what: str, figure: float, target: str, met: bool) -> None:
    print(f"{'ok  ' if met else 'MISS'} {what}: {figure:,.2f} (target: {target})", flush=True)


def rates(
    title: str, rounds: int = 5, **jobs: tuple[Callable[[], object], int]
) -> dict[str, float]:
    """Steps a second, for each job with its number of steps."""
    seconds = best_seconds({name: job for name, (job, _) in jobs.items()}, rounds)
    speed = {name: steps / seconds[name] for name, (_, steps) in jobs.items()}
    listed = ", ".join(f"{name} {rate / 1e6:.3g}" for name, rate in speed.items())
    print(f"{title}, in millions of steps a second: {listed}", flush=True)
    return speed
