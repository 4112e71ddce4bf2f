"""Random numbers that cost a few instructions, and are the same compiled and interpreted."""

from tdlab.jit.part import Part
from tdlab.jit.primitives import pinned, wide_multiply, wrapping_add

AGENT, WORLD, TEST = 1, 2, 3  # the separate streams of one seed

# The constants of Wang Yi's wyrand, as signed words.
_INCREMENT = 0xA0761D6478BD642F - 2**64
_SALT = 0xE7037ED1A0B428DB - 2**64
_MANTISSA = 2**53 - 1


class Random(Part):
    """The wyrand generator: a counter, scrambled by one wide multiplication."""

    saved = ("state",)
    derived = "increment", "salt"

    def __init__(self) -> None:
        self.state = 0
        self.recompute_derived()

    def recompute_derived(self) -> None:
        # As literals, each would cost an instruction at every draw.
        self.increment, self.salt = _INCREMENT, _SALT

    def seed(self, seed: int, stream: int) -> None:
        """Jump to a place in the cycle of 2^64 that is unrelated for nearby seeds and streams."""
        self.state = seed
        self.state = self.bits()
        self.state = wrapping_add(self.bits(), stream)
        self.state = self.bits()
        self.state = self.bits()

    def bits(self) -> int:
        self.skip()
        return self.scrambled(self.state)

    def peek(self) -> int:
        """What `bits` will give next."""
        return self.scrambled(wrapping_add(self.state, self.increment))

    def skip(self) -> None:
        self.state = pinned(wrapping_add(self.state, self.increment))

    def scrambled(self, counter: int) -> int:
        high, low = wide_multiply(counter, counter ^ self.salt)
        return high ^ low

    def uniform(self) -> float:
        """A float in [0, 1)."""
        return (self.bits() & _MANTISSA) * 2.0**-53

    def below(self, n: int) -> int:
        """An integer from 0 to n - 1."""
        return wide_multiply(self.bits(), n)[0]
