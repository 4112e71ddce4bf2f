"""Builds a rule's values, in the form that suits the problem and the method's settings."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.base.checks import number
from tdlab.base.errors import Error
from tdlab.mdp.afterstates import AfterstateFunction, AfterstateTable
from tdlab.mdp.box import Box
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs
from tdlab.methods.facts import Facts
from tdlab.parts.afterstates import (
    Afterstates,
    AfterstateValues,
    ListedAfterstates,
    ObservedAfterstates,
)
from tdlab.parts.encoder import CountedObservations, Encoder, RecentObservations
from tdlab.parts.features import Features, FeatureSet
from tdlab.parts.linear import FeatureValues
from tdlab.parts.network.inputs import StateNumbers
from tdlab.parts.network.perceptron import Perceptron
from tdlab.parts.network.scaling import RewardRange
from tdlab.parts.network.values import AfterstateNetworkValues, NetworkValues
from tdlab.parts.offers import AllowedOffers, ListedOffers, MaskedOffers, Offers
from tdlab.parts.randomness import Random
from tdlab.parts.rows import NARROW, CheckedRows, Rows, UnevenRows, rows_of, vector_width
from tdlab.parts.schedules import Rate, Visits, rate
from tdlab.parts.state_forms import form_of
from tdlab.parts.tables import NarrowTable, Table, WideTable
from tdlab.parts.values import ActionValues

_ONE_ACTION = Labels(range(1), "action")


class Representation(ABC):
    """Serves one rule. The values that it makes share its encoder, and so see the same states."""

    encoder: Encoder

    def __init__(self, facts: Facts) -> None:
        self.facts, self.random = facts, Random()
        self.feature_set: FeatureSet = facts.features or StateNumbers()

    @abstractmethod
    def action_rows(self, *, padded: bool = False) -> Rows:
        """A cell for each state and action. `padded` rows fill a vector register."""

    def state_rows(self) -> Rows:
        return self.guarded(Rows(self.facts.states, 1, 1))

    def guarded(self, rows: Rows) -> Rows:
        return rows if self.facts.method.trusted else CheckedRows(rows)

    def state_values(self, initial: Any) -> ActionValues:
        """V, as the values of one action."""
        return self.on_features(self.state_rows(), self.state_features, None, initial)

    def action_values(self, initial: Any, *, ranked: bool) -> ActionValues:
        """Q, with weights for each action."""
        offers = self.encoder.offers
        return self.on_features(self.action_rows(), self.state_features, offers, initial)

    @abstractmethod
    def afterstate_values(self, initial: Any) -> ActionValues:
        """Q, as a reward and the value of an afterstate."""

    @property
    @abstractmethod
    def state_features(self) -> Features: ...

    def on_features(
        self, rows: Rows, features: Features, offers: Offers | None, initial: Any
    ) -> ActionValues:
        """Values with an output for each action; or without `offers`, one output."""
        outputs = len(self.facts.space.actions) if offers else 1
        if self.facts.storage == "network":
            network = self.perceptron(features, outputs, initial)
            return NetworkValues(
                rows, network, offers or Offers(rows), self.encoder, self.adam_rate
            )
        weights = self.facts.sign * _first_weights(initial, features, outputs)
        return FeatureValues(rows, features, offers or Offers(rows), outputs, weights)

    def on_afterstate_features(
        self, afterstates: Afterstates, features: Features, initial: Any
    ) -> ActionValues:
        rows = self.action_rows()
        if self.facts.storage == "network":
            network = self.perceptron(features, 1, initial)
            return AfterstateNetworkValues(rows, network, afterstates, self.encoder, self.adam_rate)
        V = self.on_features(Rows(afterstates.size, 1, 1), features, None, initial)
        return AfterstateValues(rows, afterstates, V)

    def perceptron(self, features: Features, outputs: int, initial: Any) -> Perceptron:
        network = self.facts.method.network
        assert network is not None
        if _shape_of(initial) != ():
            raise Error("A network starts with one value everywhere. Give initial as a number.")
        first = self.facts.sign * number("initial", initial)
        sizes, rewards = (outputs, self.facts.most_actions), self.reward_range
        return Perceptron(
            network, features, *sizes, first, self.random, rewards, self.facts.centres
        )

    @cached_property
    def reward_range(self) -> RewardRange:
        facts = self.facts
        # A user's rule may pay bonuses of its own.
        is_plain = facts.method.trusted and not facts.centres
        horizon = 1 / (1 - facts.gamma) if facts.gamma < 1 else np.inf
        self.encoder.rewards = made = RewardRange(horizon if is_plain else None)
        return made

    @cached_property
    def adam_rate(self) -> Rate:
        """The method's α, for a network."""
        if isinstance(alpha := self.facts.method.alpha, Visits):
            raise Error(
                "A network has one step size for all states, so it cannot count visits. "
                "Give alpha as a number, Linear or Exponential."
            )
        return rate(alpha or 0.0, self.facts.budget, self.state_rows())


class ListedStates(Representation):
    """For states that can be listed: a table, or else features that are worked out in advance."""

    def __init__(self, facts: Facts, pairs: Pairs) -> None:
        super().__init__(facts)
        self.pairs = pairs
        if facts.storage == "table":  # which never asks what an action stands for
            self.encoder = Encoder(Offers(Rows(1, 1, 1)))
        else:
            rows = self.action_rows()
            actions = np.zeros(rows.size, np.int32)
            actions[rows.cells_of(pairs)] = pairs.action
            self.encoder = Encoder(ListedOffers(rows, actions))

    def action_rows(self, *, padded: bool = False) -> Rows:
        facts = self.facts
        if facts.masked:
            return self.guarded(UnevenRows(facts.action_counts, vector_width(facts.most_actions)))
        return self.guarded(rows_of(self.pairs, padded=padded))

    @cached_property
    def state_features(self) -> Features:
        return self.feature_set.for_table(self.pairs.states, self.pairs.counts > 0)

    def state_values(self, initial: Any) -> ActionValues:
        if self.facts.storage != "table":
            return super().state_values(initial)
        first = self.first_estimates(initial, per_pair=False)
        return Table(self.state_rows(), np.arange(self.facts.states), first)

    def action_values(self, initial: Any, *, ranked: bool) -> ActionValues:
        if self.facts.storage != "table":
            return super().action_values(initial, ranked=ranked)
        rows, narrow = self.action_rows(padded=ranked), self.facts.most_actions <= NARROW
        table = (NarrowTable if narrow else WideTable) if ranked else Table
        return table(rows, rows.cells_of(self.pairs), self.first_estimates(initial, per_pair=True))

    def afterstate_values(self, initial: Any) -> ActionValues:
        given, rows = self.facts.afterstates, self.action_rows()
        assert isinstance(given, AfterstateTable)
        afterstates, count = ListedAfterstates(rows, self.pairs, given), len(given.labels)
        if self.facts.storage != "table":
            features = self.feature_set.for_table(given.labels, np.ones(count, bool))
            return self.on_afterstate_features(afterstates, features, initial)
        first = self.facts.sign * number("With afterstates, initial", initial)
        V = Table(Rows(count, 1, 1), np.arange(count), first)
        return AfterstateValues(rows, afterstates, V)

    def first_estimates(self, given: Any, *, per_pair: bool) -> Floats | float:
        """`initial` for each state or each pair, to be maximised."""
        pairs, shape = self.pairs, _shape_of(given)
        if shape == ():
            return self.facts.sign * number("initial", given)
        shapes = [(len(pairs.states),), (len(pairs.states), len(pairs.actions))][: 1 + per_pair]
        array = _checked_array(given, shapes)
        if per_pair:
            array = array[pairs.state] if array.ndim == 1 else array[pairs.state, pairs.action]
        return self.facts.sign * _finite(array)


class _Vectors(Representation):
    """For states that cannot be listed. Features are worked out as each is observed."""

    def __init__(self, facts: Facts, box: Box) -> None:
        super().__init__(facts)
        slots, actions = facts.states, len(box.actions)
        offers = Offers(Rows(slots, actions, actions))
        if facts.masked:
            offers = MaskedOffers(slots, actions)
        elif box.allowed is not None:
            offers = AllowedOffers(slots, actions, box.allowed, form_of(box))
        encoder = CountedObservations if facts.storage == "network" else RecentObservations
        self.box, self.encoder = box, encoder(offers, slots)

    def action_rows(self, *, padded: bool = False) -> Rows:
        return self.guarded(self.encoder.offers.rows)

    @cached_property
    def state_features(self) -> Features:
        box = self.box if self.facts.method.learns_q else replace(self.box, actions=_ONE_ACTION)
        self.encoder.features = self.feature_set.for_box(box, self.facts.states)
        return self.encoder.features

    @cached_property
    def afterstates(self) -> ObservedAfterstates:
        given, offers = self.facts.afterstates, self.encoder.offers
        assert isinstance(given, AfterstateFunction)
        features = self.feature_set.for_box(given.box, offers.rows.size)
        made = ObservedAfterstates(offers, form_of(self.box), given, features)
        self.encoder.afterstates = made
        return made

    def afterstate_values(self, initial: Any) -> ActionValues:
        return self.on_afterstate_features(self.afterstates, self.afterstates.features, initial)


def representation_for(facts: Facts) -> Representation:
    if isinstance(facts.space, Pairs):
        return ListedStates(facts, facts.space)
    assert isinstance(facts.space, Box)
    return _Vectors(facts, facts.space)


def _first_weights(given: Any, features: Features, outputs: int) -> Floats | float:
    if _shape_of(given) != ():
        shapes = [(features.size,), (features.size, outputs)]
        return _finite(_checked_array(given, shapes)).reshape(features.size, -1)
    if (value := number("initial", given)) and not features.has_constant_sum():
        raise Error(
            f"No weights give every state the value {value:g} with these features. Give initial as "
            f"an array of {features.size:,} first weights, or leave it at 0."
        )
    return value / features.norm


def _shape_of(given: Any) -> tuple[int, ...] | None:
    try:
        return tuple(np.shape(given))
    except ValueError:  # rows of unequal lengths
        return None


def _checked_array(given: Any, shapes: list[Any]) -> Floats:
    if _shape_of(given) not in shapes or np.asarray(given).dtype.kind not in "iuf":
        wanted = " or ".join(map(str, shapes))
        raise Error(f"initial must be a number, or an array of numbers of shape {wanted}.")
    return np.asarray(given, float)


def _finite(array: Floats) -> Floats:
    if not np.isfinite(array).all():
        raise Error("initial must hold finite numbers only.")
    return array
