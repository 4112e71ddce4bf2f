"""An environment as a list of its wrappers and the environment inside them."""

from typing import Any

from gymnasium import Env, Wrapper


def layers_of(env: Env[Any, Any]) -> list[Any]:
    """The wrappers from the outermost inwards, and last the environment itself."""
    layers: list[Any] = [env]
    while isinstance(layers[-1], Wrapper):
        layers.append(layers[-1].env)
    return layers
