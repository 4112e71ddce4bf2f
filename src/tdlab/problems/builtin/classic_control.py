"""Gymnasium's MountainCar and CartPole as simulators, written as a user would write their own."""

import math
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.base.stored import stored
from tdlab.problems.simulator import Simulator

State = tuple[float, ...]

_FALLEN = math.radians(12)
# Gymnasium's box for CartPole is partly infinite. These are the ranges that episodes stay within.
_CART_POLE_BOX = np.array([4.8, np.inf, 2 * _FALLEN, np.inf])
_CART_POLE_RANGE = np.array([2.4, 3.0, _FALLEN, 3.5])


@stored("mountain-car reset")
def _car_reset(rng: np.random.Generator) -> State:
    return -0.6 + 0.2 * rng.random(), 0.0


@stored("mountain-car step")
def _car_step(state: State, action: int, rng: np.random.Generator) -> tuple[State, float, bool]:
    """Example 10.1."""
    x, speed = state
    speed += 0.001 * (action - 1) - 0.0025 * math.cos(3 * x)
    speed = min(max(speed, -0.07), 0.07)
    x = min(max(x + speed, -1.2), 0.6)
    if x == -1.2:
        speed = max(speed, 0.0)
    return (x, speed), -1.0, x >= 0.5 and speed >= 0


@stored("cart-pole reset")
def _pole_reset(rng: np.random.Generator) -> State:
    x, speed, angle, spin = rng.random(), rng.random(), rng.random(), rng.random()
    return 0.1 * x - 0.05, 0.1 * speed - 0.05, 0.1 * angle - 0.05, 0.1 * spin - 0.05


@stored("cart-pole step")
def _pole_step(state: State, action: int, rng: np.random.Generator) -> tuple[State, float, bool]:
    """A 1 kg cart and a 0.1 kg pole of 1 m, pushed with 10 N, in Euler steps of 0.02 s."""
    x, speed, angle, spin = state
    sin, cos = math.sin(angle), math.cos(angle)
    push = (20.0 * action - 10.0 + 0.05 * spin * spin * sin) / 1.1
    turning = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - cos * cos / 11))
    speeding = push - turning * cos / 22
    x, angle = x + 0.02 * speed, angle + 0.02 * spin
    fallen = abs(x) > 2.4 or abs(angle) > _FALLEN
    return (x, speed + 0.02 * speeding, angle, spin + 0.02 * turning), 1.0, fallen


def mountain_car(**fields: Any) -> Simulator:
    return Simulator(
        _car_reset, _car_step, actions=3, low=(-1.2, -0.07), high=(0.6, 0.07), **fields
    )


def cart_pole(**fields: Any) -> Simulator:
    high = _CART_POLE_RANGE.tolist()
    return Simulator(
        _pole_reset, _pole_step, actions=2, low=[-x for x in high], high=high, **fields
    )


def known_range(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The range worth covering, for the box of a well-known environment; else the box itself."""
    if high.shape == _CART_POLE_BOX.shape and np.allclose([-low, high], _CART_POLE_BOX):
        return -_CART_POLE_RANGE, _CART_POLE_RANGE
    return low, high
