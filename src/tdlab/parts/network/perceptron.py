"""A multilayer perceptron that learns from one error at a time."""

import itertools

import numpy as np

from tdlab.base.errors import Error
from tdlab.jit.part import Part, walk
from tdlab.jit.primitives import rarely
from tdlab.jit.simd import Vector, padded
from tdlab.parts.features import Features
from tdlab.parts.network.inputs import input_layer
from tdlab.parts.network.layers import (
    HIDDEN_DECAY,
    AdamClock,
    Matrix,
    Middle,
    OutputLayer,
    SecondLayer,
    activated,
    before_activation,
)
from tdlab.parts.network.scaling import (
    ErrorCentre,
    InputScales,
    RecentError,
    RewardRange,
    TargetScale,
)
from tdlab.parts.network.settings import Network
from tdlab.parts.randomness import Random

MOST_WEIGHTS = 2**24  # each takes 16 bytes, with its gradient and Adam's averages
_MOST_REWARDS = 8  # in the outputs' scale, or a larger scale and more noise would feed each other
_BATCH_GROWTH = 2048  # updates, after which a batch is one larger


class Perceptron(Part):
    """Every output starts at `initial`. A state has up to `actions`, and rewards may be `centred`.

    The hidden weights are drawn at the first update, since only then has `random` been seeded.
    """

    saved = "waiting", "batches"

    def __init__(
        self,
        network: Network,
        features: Features,
        outputs: int,
        actions: int,
        initial: float,
        random: Random,
        rewards: RewardRange,
        centred: bool = False,
    ) -> None:
        layers = network.layers
        if (size := weight_count(network, features.size, outputs)) > MOST_WEIGHTS:
            raise Error(
                f"A network of {network} over {features.size:,} inputs needs {size:,} weights, and "
                f"the limit is {MOST_WEIGHTS:,} (256 MiB). Use fewer units or fewer features."
            )
        self.first = input_layer(features, layers[0])
        self.middle = SecondLayer(*layers) if len(layers) > 1 else Middle()
        self.last = OutputLayer(outputs, layers[-1], actions)
        self.targets, self.clock = TargetScale(), AdamClock()
        self.initial, self.random, self.largest_batch = initial, random, network.batch
        self.rewards, self.errors = rewards, RecentError() if centred else ErrorCentre()
        self.waiting = 0  # the updates in the gradient
        self.batches = 0  # the steps that Adam has taken

    def units(self, sums: Vector) -> Vector:
        """The last hidden layer, from the sums of the first."""
        return self.middle.forward(activated(sums))

    def value(self, place: int, output: int) -> float:
        """Finish an output that the `last` layer has begun in this place."""
        return self.initial + self.targets.scale * self.last.finish(place, output)

    def learn(self, row: int, output: int, value: float, error: float, alpha: float) -> None:
        """The output's `value` for this row of the features should be larger by `error`."""
        if rarely(self.targets.samples == 0):
            self.first.randomise(self.random)
            self.middle.randomise(self.random)
        error = self.errors.centred(error, self.targets.samples)
        self.targets.measure(value - self.initial, error)
        if rarely(self.targets.is_too_small_for(error)):
            self.last.multiply(self.targets.jump_to(abs(error)))
        if self.targets.scale > 0:
            self.add_gradient(row, output, error / self.targets.scale)
        self.waiting += 1
        batch = min(self.largest_batch, 1 + self.targets.samples // _BATCH_GROWTH)
        if rarely(self.waiting >= batch):
            self.end_batch(row, alpha)

    def add_gradient(self, row: int, output: int, error: float) -> None:
        """Add `error` times the gradient of the unscaled output, by backpropagation."""
        sums = self.first.sums(row)
        units = activated(sums)
        gradient = self.last.backward(self.middle.forward(units), output, np.float32(error))
        self.first.backward(row, before_activation(sums, self.middle.backward(units, gradient)))

    def end_batch(self, row: int, alpha: float) -> None:
        rate, share = self.clock.next_rate(alpha), 1 / self.waiting
        self.first.matrix.adam_step(rate, share, HIDDEN_DECAY)
        self.middle.adam_step(rate, share)
        self.last.adam_step(rate, share)
        self.first.measure(row)
        factor = self.targets.adjust(_MOST_REWARDS * self.rewards.largest() + abs(self.initial))
        if factor != 1:
            self.last.multiply(factor)
        self.waiting, self.batches = 0, self.batches + 1

    def exceeds(self, bound: float) -> bool:
        finite = self.first.matrix.is_finite() and self.middle.is_finite() and self.last.is_finite()
        return not (finite and self.targets.size() <= bound)


def weight_count(network: Network, inputs: int, outputs: int) -> int:
    """With biases and padding."""
    sizes = inputs, *network.layers
    hidden = sum((below + 1) * padded(units) for below, units in itertools.pairwise(sizes))
    return hidden + (outputs + (outputs > 1)) * (padded(sizes[-1]) + padded(1))


def learned_parts(root: Part) -> list[Part]:
    """The parts that decide the values of any networks in this tree."""
    return [it for it in walk(root).values() if isinstance(it, Matrix | InputScales | TargetScale)]


def networks_in(root: Part) -> list[Perceptron]:
    return [part for part in walk(root).values() if isinstance(part, Perceptron)]
