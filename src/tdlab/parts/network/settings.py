"""`Network`: the setting that stores a method's values in a neural network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tdlab.base.checks import whole_number
from tdlab.base.errors import Error
from tdlab.base.stored import stored

MOST_UNITS = 1024  # in a layer


@stored("Network")
@dataclass(frozen=True)
class Network:
    """A small neural network of smoothed ReLUs, trained by Adam on each step as it comes.

    Its inputs are the `features` of the method or of the problem, or else the numbers of the state
    or afterstate. It scales its inputs and its values by itself. The method's `alpha` is Adam's
    step size, so it is far smaller than for a table, and `initial` must be one number.

    Parameters
    ----------
    hidden : int or pair of int, default 128
        The units in its one hidden layer, or in each of two: at most 1,024.
    batch : int, default 64
        The updates whose gradients are summed for one step of Adam. Batches start at one update,
        and grow by one in every 2,048 until they reach this, so that a short run learns too.

    Examples
    --------
    >>> method = tdlab.QLearning(network=tdlab.Network(hidden=(32, 16)))
    >>> run = tdlab.train("CartPole-v1", method, steps=20, compiled=False)
    >>> run.policy.action_values([0, 0, 0, 0]).shape
    (2,)
    """

    hidden: int | Sequence[int] = 128
    batch: int = 64

    def __post_init__(self) -> None:
        given = np.ravel(np.array(self.hidden, object)).tolist()
        if len(given) not in (1, 2):
            raise Error(
                f"A network has one or two hidden layers, not {len(given)}. "
                "Give hidden=128, or hidden=(64, 64)."
            )
        sizes = tuple(whole_number("hidden", each, 1, MOST_UNITS) for each in given)
        object.__setattr__(self, "hidden", sizes if len(sizes) > 1 else sizes[0])
        object.__setattr__(self, "batch", whole_number("batch", self.batch, 1, 2**20))

    @property
    def layers(self) -> tuple[int, ...]:
        """The units in each hidden layer."""
        return tuple(np.ravel(self.hidden).tolist())

    def __str__(self) -> str:
        batches = f" in batches of {self.batch}" if self.batch != Network.batch else ""
        return f"{'x'.join(map(str, self.layers))} units{batches}"
