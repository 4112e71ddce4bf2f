"""What the states of Gymnasium's Taxi mean, and the streets that it drives in."""

from typing import Any, NamedTuple

SIDE, STATES = 5, 500
ACTIONS = "south", "north", "east", "west", "pick up", "drop off"
MOVES = (1, 0), (-1, 0), (0, 1), (0, -1), (0, 0), (0, 0)  # [action] -> (rows down, columns right)
STOPS = {"R": (0, 0), "G": (0, 4), "Y": (4, 0), "B": (4, 3)}
FENCES = (0, 1), (1, 1), (3, 0), (4, 0), (3, 2), (4, 2)  # the cells with a fence on their east side
ABOARD = len(STOPS)  # the passenger's place while in the taxi


class TaxiState(NamedTuple):
    """The parts of a state's number, or of an array of them. Places count along `STOPS`."""

    row: Any
    column: Any
    passenger: Any
    destination: Any

    @classmethod
    def of(cls, state: Any) -> "TaxiState":
        return cls(state // 100, state // 20 % 5, state // 4 % 5, state % 4)


def errand(passenger: int, destination: int) -> str:
    """Where the passenger is, and where they want to go."""
    stops = list(STOPS)
    if passenger == destination:
        return f"passenger delivered to {stops[destination]}"
    place = "aboard" if passenger == ABOARD else f"at {stops[passenger]}"
    return f"passenger {place}, bound for {stops[destination]}"
