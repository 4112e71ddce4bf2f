"""Feeds a learner from Python, one step at a time, in the environment's own terms."""

from tdlab.jit.machine import Machine
from tdlab.mdp.space import Space
from tdlab.training.cross_check import checked_method
from tdlab.training.learner import Learner


class Stepper:
    """`begin((state,))` and `step((reward, state, terminated, truncated))` each give a place.

    `encode` turns an observation into that state, and `actions` holds the actions by place.
    """

    def __init__(self, learner: Learner, space: Space, **how: bool) -> None:
        self.machine = Machine(learner, **how)
        self.encode, kind = space.encode, space.encoded_type
        self.begin = self.machine.method("begin", kind)
        self.step = checked_method(self.machine, "careful_step", float, kind, bool, bool)
        self.actions = [space.actions.observation(index) for index in range(len(space.actions))]
