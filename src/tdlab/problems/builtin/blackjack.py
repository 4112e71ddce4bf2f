"""Blackjack with an infinite deck: the book's Example 5.1, and Gymnasium's Blackjack-v1.

A state is (player's sum, dealer's card, usable ace). Where the rules favour a natural it is a
state of its own, (21, card, "natural"), which the player observes as an ordinary soft 21.
"""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

from tdlab.mdp.model import Model
from tdlab.mdp.settings import DEFAULT_GAMMA

_CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
_NATURAL = "natural"
_COLUMNS = "player", "dealer", "usable_ace"


def blackjack() -> Model:
    """The book's game: the player is dealt cards until there is something to decide."""
    return _game(("stick", "hit"), 12, natural_wins=True, natural_pays=1.0, gamma=1.0)


def gymnasium_blackjack(*, sab: bool, natural: bool) -> Model:
    pays = 1.5 if natural and not sab else 1.0
    return _game((0, 1), 4, natural_wins=sab, natural_pays=pays, gamma=DEFAULT_GAMMA)


def _game(
    actions: tuple[Any, Any], lowest: int, *, natural_wins: bool, natural_pays: float, gamma: float
) -> Model:
    def outcomes(state: tuple[int, int, Any]) -> dict[Any, list[Any]]:
        total, dealer, ace = state
        win, draw, lose = _showdown(total, dealer)
        if ace == _NATURAL and natural_wins:
            draw = {1: _CARDS[10], 10: _CARDS[1]}.get(dealer, 0.0)  # the dealer has one too
            win = 1 - draw
        pay = natural_pays if ace == _NATURAL else 1
        stick = [(win, None, pay, True), (draw, None, 0, True), (lose, None, -1, True)]
        hands = [(chance, _add(total, bool(ace), card)) for card, chance in _CARDS.items()]
        hit: list[Any] = [
            (p, (new, dealer, soft), 0, False) for p, (new, soft) in hands if new <= 21
        ]
        hit.append((sum(p for p, (new, _) in hands if new > 21), None, -1, True))
        return dict(zip(actions, (stick, hit), strict=True))

    start: dict[Any, float] = defaultdict(float)
    for first, second in product(_CARDS, repeat=2):
        dealt = _add(*_add(0, 0, first), second)
        natural = dealt[0] == 21 and (natural_wins or natural_pays != 1)
        for ((total, ace), chance), dealer in product(_hit_until(lowest, *dealt).items(), _CARDS):
            state = total, dealer, _NATURAL if natural else ace
            start[state] += _CARDS[first] * _CARDS[second] * chance * _CARDS[dealer]
    model = Model.from_function(outcomes, start, columns=_COLUMNS, name="blackjack", gamma=gamma)
    find = model.states.index
    hidden = [state for state in start if state[2] == _NATURAL]
    return replace(model, looks_like={find(s): find((21, s[1], 1)) for s in hidden})


def _add(total: int, usable_ace: int, card: int) -> tuple[int, int]:
    """A hand's sum, and whether an ace in it counts 11, after one more card."""
    hard = total - 10 * usable_ace + card
    return (hard + 10, 1) if (usable_ace or card == 1) and hard <= 11 else (hard, 0)


@cache
def _hit_until(lowest: int, total: int, usable_ace: int) -> dict[tuple[int, int], float]:
    """The chance of each hand at which drawing stops."""
    if total >= lowest:
        return {(total, usable_ace): 1.0}
    hands: dict[tuple[int, int], float] = defaultdict(float)
    for card, chance in _CARDS.items():
        for hand, later in _hit_until(lowest, *_add(total, usable_ace, card)).items():
            hands[hand] += chance * later
    return hands


def _showdown(player: int, dealer_card: int) -> tuple[float, float, float]:
    """The chances of a win, a draw and a loss against a dealer who sticks on every 17."""
    chances = [0.0, 0.0, 0.0]
    for (dealer, _), chance in _hit_until(17, *_add(0, 0, dealer_card)).items():
        chances[0 if dealer > 21 or dealer < player else 1 if dealer == player else 2] += chance
    return chances[0], chances[1], chances[2]
