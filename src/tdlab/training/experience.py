"""Experience as arrays: recorded from a run, or read from a log to be played back."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.base.arrays import Flags, Floats, Offsets
from tdlab.jit.vectors import as_floats
from tdlab.mdp.space import Space
from tdlab.parts.encoder import Encoder
from tdlab.parts.exploration import Watched
from tdlab.training.learner import Observer

if TYPE_CHECKING:
    import pandas as pd

TAPE_STEPS = 2**16


@dataclass(frozen=True)
class Experience:
    """Transitions in the order that they happened, each episode's together.

    A state is an index, or a row of coordinates. An action is its place among those of its state.
    A probability is the behaviour policy's, or 0 if it is not known. `next_action` is what a rule
    bootstraps from, so it is needed where an episode was cut too.
    """

    state: Any
    action: Offsets
    probability: Floats
    reward: Floats
    next_state: Any
    next_action: Offsets
    next_probability: Floats
    terminated: Flags
    truncated: Flags

    def __len__(self) -> int:
        return len(self.reward)

    @classmethod
    def joined(cls, pieces: list["Experience"]) -> "Experience":
        names = (each.name for each in fields(cls))
        return cls(*(np.concatenate([getattr(piece, name) for piece in pieces]) for name in names))

    def frame(self, space: Space, sign: float, first_episode: int = 1) -> "pd.DataFrame":
        """The log that `fit` reads, in the problem's own labels."""
        import pandas as pd

        action = space.action_at(self.state, self.action)
        here, there = space.state_columns(self.state), space.state_columns(self.next_state)
        over = self.terminated | self.truncated
        return pd.DataFrame(
            {
                "episode": first_episode + np.cumsum(over) - over,
                **here,
                **space.actions.to_columns(action),
                "reward" if sign > 0 else "cost": sign * self.reward + 0.0,
                **{f"next_{name}": column for name, column in there.items()},
                "terminated": self.terminated,
                "truncated": self.truncated & ~self.terminated,
                "behaviour_probability": np.where(self.probability > 0, self.probability, np.nan),
            }
        ).infer_objects()


class Tape(Observer, trusted=True):
    """Records a chunk of steps. Each row is a moment: a state, with the action chosen there."""

    def __init__(self, policy: Watched, encoder: Encoder, width: int, dtype: type) -> None:
        self.policy, self.encoder, self.width = policy, encoder, width
        self.rows = np.zeros(1, np.int64)  # an array, so that Python can reset it between chunks
        room = 2 * TAPE_STEPS + 2
        self.states: Any = np.zeros(room * width, dtype)
        self.actions = np.zeros(room, np.int64)
        self.probabilities, self.rewards = np.zeros(room), np.zeros(room)
        # 0 begins an episode; otherwise 1 + terminated + 2·truncated
        self.kinds = np.zeros(room, np.int8)

    @staticmethod
    def suited_to(space: Space, policy: Watched, encoder: Encoder) -> "Tape":
        if isinstance(types := space.encoded_type, tuple):
            return _VectorTape(policy, encoder, len(types), float)
        return Tape(policy, encoder, 1, np.int64)

    def begin(self, observation: Any, A: int) -> None:
        self.write(observation, A, 0.0, 0)

    def step(self, R: float, observation: Any, A: int, terminated: bool, truncated: bool) -> None:
        self.write(observation, A, R, 1 + (1 if terminated else 0) + (2 if truncated else 0))

    def write(self, observation: Any, A: int, R: float, kind: int) -> None:
        row = self.rows[0]
        self.write_state(row, observation)
        self.actions[row], self.probabilities[row] = A, self.chance_of(A)
        self.rewards[row], self.kinds[row] = R, kind
        self.rows[0] += 1

    def chance_of(self, place: int) -> float:
        """0, for unknown, unless the policy chose this action."""
        chosen = self.encoder.latest_place(self.policy.action)
        return self.policy.b if chosen == place else 0.0

    def write_state(self, row: int, observation: Any) -> None:
        self.states[row] = observation

    def drain(self) -> Experience:
        """The steps since the last call. The latest moment stays, to begin the next step."""
        rows = int(self.rows[0])
        states = self.states.reshape(-1, self.width) if self.states.dtype == float else self.states
        after = 1 + np.flatnonzero(self.kinds[1:rows])
        before, ending = after - 1, self.kinds[after] - 1
        steps = Experience(
            state=states[before],
            action=self.actions[before],
            probability=self.probabilities[before],
            reward=self.rewards[after],
            next_state=states[after],
            next_action=self.actions[after],
            next_probability=self.probabilities[after],
            terminated=ending & 1 > 0,
            truncated=ending & 2 > 0,
        )
        for column in states, self.actions, self.probabilities:
            column[0] = column[rows - 1]
        self.rows[0] = min(rows, 1)
        return steps


class _VectorTape(Tape, trusted=True):
    def write_state(self, row: int, observation: Any) -> None:
        numbers = as_floats(observation)
        for axis in range(len(numbers)):
            self.states[row * self.width + axis] = numbers[axis]
