"""Actor-critic: a softmax policy that climbs the gradient which a critic V points out (13.5).

H(S, A) holds the preferences θᵀx(S, A). Under the average objective the same rules are those of
Section 13.6: R is then R − R̄, and γ and I are 1.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

from tdlab.methods.eligibility import FineTraceRule, lam_setting
from tdlab.methods.normalising import Normalising, normalise_setting
from tdlab.methods.rule import Rule, StateRule
from tdlab.methods.settings import Defaults, Storage, setting
from tdlab.methods.setup import Setup
from tdlab.parts import schedules
from tdlab.parts.actor import SoftmaxActor
from tdlab.parts.normalisers import Normaliser, RootMeanSquare
from tdlab.parts.schedules import Linear, Schedule
from tdlab.parts.values import LinearValues


class ActorRule(StateRule):
    saved = ("I",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        H = setup.action_values(initial=0, ranked=False)
        assert isinstance(H, LinearValues)
        self.H, self.actor = H, SoftmaxActor(self.random, H, setup.most_actions)
        self.policy = self.target = setup.wrap(self.actor) if setup.wrap else self.actor
        self.actor_step = setup.rate(setup.method.get("actor_alpha"), self.Q.estimates())
        self.normaliser = RootMeanSquare() if setup.method.get("normalise") else Normaliser()
        self.I = 1.0

    def begin(self, S: int) -> int:
        self.I = 1.0
        return self.choose(S)

    def policy_probability(self, S: int, A: int) -> float:
        return self.actor.probability(self.Q, S, A)

    def actor_rate(self, S: int, R: float) -> float:
        return self.actor_step(S) * self.normaliser.scale(R)

    def tick(self, episode_over: bool) -> None:
        self.alpha.tick(episode_over)
        self.actor_step.tick(episode_over)


class OneStepActorCritic(ActorRule):
    """One-step actor-critic, Section 13.5:  w ← w + αδx;  θ ← θ + αᶿIδ∇ln π(A | S);  I ← γI"""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        V, H, actor = self.V, self.H, self.actor
        G = R if terminated else R + self.gamma * V[S2]
        delta, step = G - V[S], self.actor_rate(S, R) * self.I
        V.move(S, G, self.alpha(S))
        actor.weigh(S)
        for a in range(H.actions(S)):
            H.add(S, a, step * actor.log_gradient(A, a) * delta)
        self.I *= self.gamma
        return self.choose(S2)


class TracedActorCritic(FineTraceRule, ActorRule):
    """Actor-critic with traces, Section 13.5:  zᶿ ← γλzᶿ + I∇ln π(A | S);  θ ← θ + αᶿδzᶿ

    The critic is TD(λ), with the same λ.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.zH = self.make_traces(self.H)

    def begin(self, S: int) -> int:
        self.z.clear()
        self.zH.clear()
        self.I = 1.0
        return self.choose(S)

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        V, H, actor, z, zH = self.V, self.H, self.actor, self.z, self.zH
        G = R if terminated else R + self.gamma * V[S2]
        delta, step = G - V[S], self.actor_rate(S, R)
        z.mark(self.Q, S, 0, self.alpha(S))
        z.update(self.Q, delta)
        actor.weigh(S)
        for a in range(H.actions(S)):
            zH.add(H, S, a, step, share=self.I * actor.log_gradient(A, a), kept=1.0)
        zH.update(H, delta)
        z.decay(self.gamma * self.lam)
        zH.decay(self.gamma * self.lam)
        self.I *= self.gamma
        return self.choose(S2)


@dataclass(frozen=True)
class _Defaults(Defaults):
    actor_alpha: Schedule = 0.03
    lam: float = 0.0


class ActorCritic(Normalising, name="actor-critic", trusted=True):
    """Actor-critic with a softmax policy: one-step, or with traces.

    `run.policy` is the softmax itself, and is scored as it is. `run.values` are the critic's.

    Examples
    --------
    >>> method = tdlab.ActorCritic(alpha=0.2, actor_alpha=0.5)
    >>> room = tdlab.gridworld("S..G", step=-1)
    >>> run = tdlab.train(room, method, episodes=100, compiled=False)
    >>> run.policy.probabilities((0, 0))["right"] > 0.9
    True
    """

    actor_alpha: Schedule | None = setting(
        None,
        schedules.checked,
        1e300,
        doc="float or schedule: The step size of the preferences. `alpha` is the critic's.",
    )
    lam: float | None = lam_setting(
        None,
        doc="float: λ, for the traces of both. The default step sizes are multiplied by 1 − λ, or "
        "by 0.03 at least.",
    )
    normalise: bool | None = normalise_setting(
        doc="bool: Divide `actor_alpha` by the root mean square reward so far, so that the "
        "rewards' unit does not matter. Left out, it is on if `actor_alpha` is left out."
    )

    # A slow critic stays hopeful about rare states, which keeps the actor exploring.
    defaults: ClassVar[dict[Storage, Defaults]] = {
        "table": _Defaults(0.003, steps=20_000_000),
        "linear": _Defaults(Linear(0.2, 0), steps=5_000_000, actor_alpha=Linear(0.04, 0)),
    }
    normalised_steps = ("actor_alpha",)
    learns_policy = True
    equation = "R₁ + γV(S₁)"

    def suitable_defaults(self, storage: Storage = "table") -> Defaults:
        defaults = super().suitable_defaults(storage)
        if not self.lam:
            return defaults
        share = max(1 - self.lam, 0.03)  # a trace adds up about 1 / (1 − λ) steps
        steps = {name: _times(getattr(defaults, name), share) for name in ("alpha", "actor_alpha")}
        return replace(defaults, **steps)  # type: ignore[arg-type]

    def gaps(self) -> list[str]:
        return super().gaps() + ["lam"] * (self.lam is None)

    def rule(self, setup: Setup) -> Rule:
        return TracedActorCritic(setup) if self.lam else OneStepActorCritic(setup)


def _times(step: float | Linear, share: float) -> Schedule:
    if isinstance(step, Linear):
        return Linear(round(step.start * share, 10), 0)
    return round(step * share, 10)
