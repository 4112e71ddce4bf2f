"""What a user should know before trusting a run."""

from collections.abc import Iterator

from tdlab.jit.part import walk
from tdlab.mdp.model import Model
from tdlab.methods.monte_carlo import EpisodeRule
from tdlab.parts.features import Features
from tdlab.training.collapse import notes_on_collapse
from tdlab.training.driver import Driver
from tdlab.training.settling import notes_on_settling

_NEARLY, _CLEARLY = 0.01, 0.05  # gaps of these shares of the optimum
_FAR = 0.25  # the same, for an estimate beside what its policy earns


def notes_on_experience(driver: Driver) -> Iterator[str]:
    """From what the run saw. These need no model."""
    learner, task = driver.learner, driver.task
    learns_from_endings = isinstance(learner.rule, EpisodeRule)
    if learner.largest_reward == 0 and not (task.setup.predicts and learner.largest_initial):
        yield f"No reward was ever seen, so nothing was learned. {_why_no_reward(driver)}"
    if learner.length >= learner.endless:
        yield (
            f"The run stopped at its step budget: an episode had not ended after "
            f"{learner.length:,} steps. Give a time limit, or a budget in steps."
        )
    elif learner.episodes == 0 and learns_from_endings:
        yield "No episode ended, and Monte Carlo learns only when one does."
    if learner.cut_episodes and learns_from_endings:
        yield (
            f"{learner.cut_episodes:,} of {learner.episodes:,} episodes were cut short and "
            "have no true return. Monte Carlo finished them with its own estimates."
        )
    if learner.cut_episodes and task.restart_note:
        yield task.restart_note
    model, warning = task.problem, driver.setup.method.if_stochastic
    if warning and isinstance(model, Model) and len(model.reward) > len(model.pairs):
        yield warning
    yield from notes_on_collapse(driver)
    if not isinstance(model, Model):  # whose exact scores may show that there is no need
        yield from notes_on_settling(driver)
    parts = walk(learner.rule).values()
    yield from filter(None, (part.warning() for part in parts if isinstance(part, Features)))


def notes_on_scores(
    driver: Driver, estimate: float | None, scores: dict[str, float | None]
) -> Iterator[str]:
    """From the run's own `estimate` of the start, beside the exact scores."""
    earned, best = scores["policy_value"], scores["optimal_value"]
    yield from (on_estimate := list(_notes_on_estimate(driver, estimate, earned, best)))
    if earned is not None and driver.setup.predicts:
        return
    if earned is not None and best is not None and abs(best - earned) <= _NEARLY * abs(best):
        return
    yield from (it for it in notes_on_settling(driver) if not (on_estimate and "settled" in it))


def _notes_on_estimate(
    driver: Driver, estimate: float | None, earned: float | None, best: float | None
) -> Iterator[str]:
    setup = driver.setup
    if estimate is None or earned is None or driver.learner.largest_reward == 0:
        return
    # A value near 0 is judged beside a typical reward, or every error would look large.
    scale = max(abs(earned), _CLEARLY * driver.learner.largest_reward * setup.predicts)
    slack = 1e-6 * driver.learner.largest_reward
    if not setup.predicts and best is not None:
        gaps = setup.sign * (estimate - best), setup.sign * (best - earned)
        remedy = "" if setup.method.plans_in_sweeps else ", which double-q-learning avoids"
        if min(gaps) > _CLEARLY * abs(best) + slack:
            yield (
                f"The run's own estimate, {estimate:.7g}, is better than the optimum, so it has "
                "not settled. Train for longer. A maximum over noisy estimates can stay too high "
                f"for very long{remedy}."
            )
            return
    if abs(estimate - earned) > _FAR * scale + slack:
        explores = not setup.predicts and setup.target is None
        why = "it counts the cost of exploring, or " * explores
        yield (
            f"The run's own estimate of the start, {estimate:.4g}, is far from the {earned:.4g} "
            f"that its policy earns: {why}it has not settled. Train for longer."
        )


def _why_no_reward(driver: Driver) -> str:
    model, limit = driver.task.problem, driver.setup.longest_episode
    if isinstance(model, Model):
        distances = model.distance[model.pairs.state[model.outcome_pair[model.reward != 0]]]
        if not (distances >= 0).any():
            return "No reward can be reached from the start."
        if limit and (nearest := distances[distances >= 0].min() + 1) > limit:
            return f"None is reachable within the limit of {limit} steps: it takes {nearest}."
    if driver.setup.method.plans_in_sweeps:
        return "Train for longer."
    return "Train for longer, or explore more with a larger epsilon or optimistic initial values."
