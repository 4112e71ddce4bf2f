"""Learning from rewards less their average, R − R̄ (Section 10.3).

A rule is given the centred reward in place of R, so that no rule needs a second, differential form.
"""

from tdlab.jit.part import Part


class Centring(Part):
    """Leaves rewards as they are, and so compiles to nothing."""

    def centred(self, R: float, terminated: bool) -> float:
        return R

    def learn(self, change: float) -> None:
        """An estimate has moved by this αδ."""

    def offset(self) -> float:
        """What the true values have, and the learned ones lack."""
        return 0.0


class AverageReward(Centring):
    """R̄ ← R̄ + βδ, where β = ηα. The values are differential."""

    saved = ("average",)

    def __init__(self, eta: float) -> None:
        self.eta, self.average = eta, 0.0

    def centred(self, R: float, terminated: bool) -> float:
        return R - self.average

    def learn(self, change: float) -> None:
        self.average += self.eta * change


class PlannedAverage(AverageReward):
    """For a rule that counts the rewards as they are, and finds R̄ by planning."""

    def __init__(self) -> None:
        super().__init__(0.0)

    def centred(self, R: float, terminated: bool) -> float:
        return R


class SharedOffset(AverageReward):
    """Reward centring under a discount (Naik and others, 2024): all values share R̄ / (1 − γ).

    With γ near 1 that is most of every value, and it is learned from all updates together.
    """

    def __init__(self, eta: float, gamma: float) -> None:
        super().__init__(eta)
        self.horizon = 1 / (1 - gamma)

    def centred(self, R: float, terminated: bool) -> float:
        return R - (self.offset() if terminated else self.average)

    def offset(self) -> float:
        return self.average * self.horizon
