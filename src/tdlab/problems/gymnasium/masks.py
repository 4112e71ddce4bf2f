"""Action masks: where an environment keeps them, and which actions they allow."""

import inspect
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from gymnasium import ActionWrapper, Env, Space, Wrapper
from gymnasium.envs.toy_text import TaxiEnv
from gymnasium.spaces import Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from gymnasium.wrappers import StickyAction

from tdlab.base.arrays import Flags
from tdlab.base.errors import Error
from tdlab.problems.gymnasium.layers import layers_of
from tdlab.problems.gymnasium.originals import is_original
from tdlab.problems.gymnasium.spaces import MASK_NAMES, axis_sizes

_WAY_OUT = "Give the outermost wrapper a method action_masks(self) that returns the mask."
_OTHER_NAME = re.compile(
    r"(legal|valid|invalid|illegal|avail|available|allowed)_?(action|move)(s|s?_?masks?)", re.I
)


def mask_in(values: Any) -> Any:
    """The mask in an `info` or in an observation that is a dict, or else None."""
    if isinstance(values, dict):
        for name in MASK_NAMES:
            if (mask := values.get(name)) is not None:
                return mask
    return None


def mask_attribute(layers: list[Any]) -> tuple[Any, str] | None:
    """The outermost layer with a method, property or attribute for masks, and that name."""
    for layer in layers:
        for name in MASK_NAMES:
            found = inspect.getattr_static(layer, name, None)
            if found is None or np.isscalar(found):  # such as a flag that turns masks on
                continue
            if not (isinstance(layer, TaxiEnv) and is_original(found, TaxiEnv, name)):
                return layer, name
    return None


class MaskReader:
    """Finds the mask of an environment's current state.

    A wrapper's method comes first, since it was added to overrule what lies beneath. Then come
    `info`, the observation, and the method of the environment itself.
    """

    def __init__(self, env: Env[Any, Any]) -> None:
        self._layers = layers_of(env)
        self._owner: Any
        self._owner, self._name = mask_attribute(self._layers) or (None, "")
        self._owner_is_wrapper = isinstance(self._owner, Wrapper)
        core = self._layers[-1]
        self._taxi = core if isinstance(core, TaxiEnv) and self._owner is None else None
        self._only_advice = bool(self._taxi) and not any(map(_may_write_masks, self._layers))

    def read(self, observation: Any, info: Any) -> Any:
        """The mask, in the environment's own form; None if there is none."""
        if not self._owner_is_wrapper:
            for values in info, observation:
                if (mask := mask_in(values)) is not None:
                    return mask
        return None if self._owner is None else self._ask_owner()

    def binds(self, observation: Any, info: Any) -> bool:
        """Whether there is a mask to obey. Taxi's own is advice: its masked actions are legal."""
        if self._only_advice:
            return False
        mask, taxi = self.read(observation, info), self._taxi
        if mask is None or taxi is None:
            return mask is not None
        return not np.array_equal(mask, taxi.action_mask(taxi.s))

    def is_masked(self, observation: Any, info: Any) -> bool:
        """Whether a run must use masks, judged at its first reset.

        Raises an error if a wrapper hides the mask, or changes the actions that it refers to.
        """
        if not self.binds(observation, info):
            self._refuse_hidden_mask()
            _refuse_other_names(info, observation)
            return False
        from_owner = self._owner_is_wrapper or mask_in(info) is mask_in(observation) is None
        for layer in self._layers[:-1]:
            if layer is self._owner or (not from_owner and _may_write_masks(layer)):
                break
            if _changes_actions(layer):
                raise Error(
                    f"The wrapper {type(layer).__name__} changes the actions, so the action mask "
                    f"from beneath it does not apply. {_WAY_OUT}"
                )
        return True

    def _refuse_hidden_mask(self) -> None:
        for layer in self._layers[:-1]:
            inner = layer.env.observation_space
            if isinstance(inner, Dict) and any(name in inner.spaces for name in MASK_NAMES):
                raise Error(
                    f"The wrapper {type(layer).__name__} hides the action mask in the observations "
                    "beneath it. Leave it out: tdlab takes Dict observations as they are."
                )

    def _ask_owner(self) -> Any:
        found = getattr(self._owner, self._name)
        try:
            return found() if callable(found) else found
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:
                raise  # from inside the user's method
            raise Error(
                f"{type(self._owner).__name__}.{self._name} needs arguments, so tdlab cannot ask "
                "it for the action mask. Define action_masks(self) for the current state, or "
                'return the mask as info["action_mask"] from reset and step.'
            ) from None


def _changes_actions(wrapper: Any) -> bool:
    translates = isinstance(wrapper, ActionWrapper) and not isinstance(wrapper, StickyAction)
    return translates or wrapper.action_space != wrapper.env.action_space


def _refuse_other_names(*given: Any) -> None:
    """Such an entry may list actions or flag them, as [0, 1] could, so its form is not guessed."""
    names = (name for values in given if isinstance(values, dict) for name in values)
    if name := next((it for it in names if _OTHER_NAME.fullmatch(str(it))), None):
        raise Error(
            f"The environment gives {name!r}, which seems to say which actions may be taken. "
            'tdlab reads that from "action_mask", with a 1 for each allowed action and a 0 for '
            f"the rest. {_WAY_OUT} If every action may be taken, return all ones."
        )


def _may_write_masks(layer: Any) -> bool:
    """Whether the user's own code has a hand in what a layer returns."""
    methods = (getattr(layer, name, None) for name in ("reset", "step", "observation"))
    modules = (str(getattr(method, "__module__", "")) for method in methods if callable(method))
    return not all(module.startswith("gymnasium.") for module in modules)


def allowed_actions(space: Space[Any], mask: Any) -> Flags:
    """A flag for each action of a discrete space, in the order of its labels.

    Raises a ValueError whose text completes the sentence "The action mask ...".
    """
    sizes = axis_sizes(space)
    if mask is None:
        return np.ones(math.prod(sizes), bool)
    if isinstance(space, Dict) and isinstance(mask, Mapping) and mask.keys() == space.keys():
        return _combined(allowed_actions(part, mask[key]) for key, part in space.items())
    parts = _parts(space)
    if isinstance(mask, tuple | list) and len(mask) == len(parts) and _is_nested(mask):
        return _combined(map(allowed_actions, parts, mask))
    readings = _readings(space, sizes, mask)
    if not readings:
        per_dimension = f", or be a tuple with one mask for each part of {space}"
        raise ValueError(
            f"must hold a 0 or 1 for each of {math.prod(sizes)} actions"
            f"{per_dimension if parts else ''}, but is {mask!r:.80}"
        )
    if any(not np.array_equal(readings[0], other) for other in readings[1:]):
        form = "one entry for each bit" if isinstance(space, MultiBinary) else "a tuple of arrays"
        raise ValueError(
            f"is ambiguous: for {space}, {np.asarray(mask).tolist()} may have an entry for each "
            "whole action, or for each value of each dimension. Give it in the form that "
            f"Gymnasium's sample takes, {form}; or, for whole actions, use a Discrete space"
        )
    return readings[0]


def _readings(space: Space[Any], sizes: list[int], mask: Any) -> list[Flags]:
    """What an array of numbers would allow, under each convention that fits its shape."""
    try:
        array = np.asarray(mask, float)
    except (TypeError, ValueError):
        return []
    readings = []
    if isinstance(space, MultiBinary) and array.shape == space.shape:
        if np.isin(array, (0, 1, 2)).all():  # Gymnasium: 0 or 1 fixes a bit, and 2 leaves it free
            readings.append(_combined(np.array([bit != 1, bit != 0]) for bit in array.flat))
    elif np.isin(array, (0, 1)).all():
        flags = array.ravel() == 1
        if array.shape in ((math.prod(sizes),), tuple(sizes)):
            readings.append(flags)
        stacked = len(set(sizes)) == 1 and array.shape == (len(sizes), sizes[0])
        if stacked or array.shape == (sum(sizes),):  # the second is sb3-contrib's form
            readings.append(_combined(np.split(flags, np.cumsum(sizes)[:-1])))
    return readings


def _parts(space: Space[Any]) -> Sequence[Space[Any]]:
    """The spaces for which a tuple of masks has one mask each."""
    if isinstance(space, MultiDiscrete):
        return [MultiDiscrete(n) if np.ndim(n) else Discrete(n) for n in space.nvec]
    return space.spaces if isinstance(space, Tuple) else ()


def _is_nested(mask: Sequence[Any]) -> bool:
    return len(mask) > 0 and not any(map(np.isscalar, mask))


def _combined(parts: Iterable[Flags]) -> Flags:
    """An action is allowed if each of its parts is."""
    return np.ravel(reduce(np.logical_and.outer, parts))
