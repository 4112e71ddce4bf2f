"""The game 2048, as a simulator that a user could have written.

A state is the 16 cells, row by row. A cell holds 0 if it is empty, and otherwise k for the tile
2^k. The actions are left, up, right and down. The reward is the sum of the tiles that merging
makes, and the afterstate is the board before the new tile appears.
"""

import numpy as np

from tdlab.base.stored import stored
from tdlab.parts.ntuples import NTuples
from tdlab.problems.simulator import Simulator

Board = tuple[int, ...]
LARGEST = 15  # two tiles of 32,768 do not merge


def _slid(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lines of four cells after sliding towards the first, and the reward of each."""

    def closed_up(lines: np.ndarray) -> np.ndarray:
        return np.take_along_axis(lines, np.argsort(lines == 0, axis=1, kind="stable"), axis=1)

    lines, rewards = closed_up(lines), np.zeros(len(lines), np.int64)
    for at in range(3):
        tile = lines[:, at]
        merges = (tile == lines[:, at + 1]) & (tile > 0) & (tile < LARGEST)
        lines[merges, at] += 1
        lines[merges, at + 1] = 0
        rewards += merges * 2 ** lines[:, at]
    return closed_up(lines), rewards


def _slides() -> np.ndarray:
    """By direction and line: the line after sliding, and above its 16 bits, the reward / 4."""
    shifts = np.arange(0, 16, 4)
    lines = np.arange(2**16)[:, None] >> shifts & 15
    (forwards, reward), (backwards, back_reward) = _slid(lines), _slid(lines[:, ::-1])
    packed = [(it << shifts).sum(axis=1) for it in (forwards, backwards[:, ::-1])]
    return np.concatenate([packed[0] | reward << 14, packed[1] | back_reward << 14]).astype(
        np.int32
    )


SLIDES = _slides()


def lines_of(b: Board, action: int) -> Board:
    """The four rows or columns, each as four bits for every cell."""
    if action & 1:
        b = transposed(b)
    return (
        b[0] | b[1] << 4 | b[2] << 8 | b[3] << 12,
        b[4] | b[5] << 4 | b[6] << 8 | b[7] << 12,
        b[8] | b[9] << 4 | b[10] << 8 | b[11] << 12,
        b[12] | b[13] << 4 | b[14] << 8 | b[15] << 12,
    )


def transposed(b: Board) -> Board:
    first = b[0], b[4], b[8], b[12], b[1], b[5], b[9], b[13]
    return first + (b[2], b[6], b[10], b[14], b[3], b[7], b[11], b[15])  # noqa: RUF005


def slid(line: int, action: int) -> int:
    return int(np.int64(SLIDES[(action >> 1 & 1) << 16 | line & 0xFFFF]))


def cells_of(line: int) -> Board:
    return line & 15, line >> 4 & 15, line >> 8 & 15, line >> 12 & 15


@stored("2048 allowed")
def allowed(board: Board, action: int) -> bool:
    a, b, c, d = lines_of(board, action)
    changes = slid(a, action) ^ a | slid(b, action) ^ b | slid(c, action) ^ c | slid(d, action) ^ d
    return changes != 0


@stored("2048 afterstate")
def afterstate(board: Board, action: int) -> tuple[Board, float]:
    a, b, c, d = lines_of(board, action)
    a, b, c, d = slid(a, action), slid(b, action), slid(c, action), slid(d, action)
    board = cells_of(a) + cells_of(b) + cells_of(c) + cells_of(d)
    reward = 4.0 * ((a >> 16) + (b >> 16) + (c >> 16) + (d >> 16))
    return transposed(board) if action & 1 else board, reward


def with_new_tile(board: Board, rng: np.random.Generator) -> Board:
    """A 2, or one time in ten a 4, appears on any empty cell."""
    c, empty = np.array(board), 0
    for cell in c:
        empty += cell == 0
    skip, tile = int(rng.random() * empty), 1 + int(rng.random() < 0.1)
    for at in range(16):
        is_empty = int(c[at] == 0)
        c[at] += tile * is_empty * (skip == 0)
        skip -= is_empty
    return row_of(c, 0) + row_of(c, 4) + row_of(c, 8) + row_of(c, 12)


def row_of(cells: np.ndarray, first: int) -> Board:
    return int(cells[first]), int(cells[first + 1]), int(cells[first + 2]), int(cells[first + 3])


@stored("2048 reset")
def reset(rng: np.random.Generator) -> Board:
    blank = 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0
    return with_new_tile(with_new_tile(blank, rng), rng)


@stored("2048 step")
def step(board: Board, action: int, rng: np.random.Generator) -> tuple[Board, float, bool]:
    board, reward = afterstate(board, action)
    board = with_new_tile(board, rng)
    can_move = allowed(board, 0) or allowed(board, 1) or allowed(board, 2) or allowed(board, 3)
    return board, reward, not can_move


def game_2048() -> Simulator:
    """With the usual four patterns of six cells, and the usual settings for learning from them."""
    grid = np.arange(16).reshape(4, 4)
    symmetries = [np.rot90(side, turns).ravel() for side in (grid, grid.T) for turns in range(4)]
    patterns = (0, 1, 2, 3, 4, 5), (4, 5, 6, 7, 8, 9), (0, 1, 2, 4, 5, 6), (4, 5, 6, 8, 9, 10)
    return Simulator(
        reset,
        step,
        actions=4,
        states=(LARGEST + 1,) * 16,
        allowed=allowed,
        afterstate=afterstate,
        features=NTuples(patterns, LARGEST + 1, [it.tolist() for it in symmetries]),
        gamma=1,
        # The new tiles do all the exploring that is needed, and one random move can lose a game.
        method_settings={"alpha": 0.1, "epsilon": 0},
    )
