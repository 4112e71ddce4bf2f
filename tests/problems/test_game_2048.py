"""2048, against the rules written out plainly."""

from collections import Counter

import numpy as np
import pytest

import tdlab

GAME = tdlab.load("2048")


def slid(board, action):
    """Turn the board so that the move is to the left."""
    rows, reward = [], 0
    for row in np.rot90(np.reshape(board, (4, 4)), action).tolist():
        tiles, merged = [tile for tile in row if tile], []
        while tiles:
            tile = tiles.pop(0)
            if tiles[:1] == [tile] and tile < 15:
                tile = tiles.pop(0) + 1
                reward += 2**tile
            merged.append(tile)
        rows.append(merged + [0] * (4 - len(merged)))
    return tuple(np.rot90(rows, -action).ravel().tolist()), reward


def test_moves_follow_the_rules():
    rng, endings = np.random.default_rng(0), 0
    for tiles in [[0, 1, 2], [0, 13, 14, 15], range(1, 12)] * 100:
        board = tuple(rng.choice(tiles, 16).tolist())
        for action in range(4):
            after, reward = slid(board, action)
            assert GAME.afterstate(board, action) == (after, reward)
            assert GAME.allowed(board, action) == (after != board)
            if after != board:
                following, paid, over = GAME.step(board, action, rng)
                assert paid == reward and np.count_nonzero(np.subtract(following, after)) == 1
                assert over == all(slid(following, it)[0] == following for it in range(4))
                endings += over
    assert endings > 10


def test_a_new_tile_is_a_four_one_time_in_ten_and_on_any_empty_cell():
    rng, board = np.random.default_rng(0), (0, 1, 2, 3, *[0, 4, 5, 6] * 2, 7, 8, 9, 10)
    boards = np.array([GAME.step(board, 0, rng)[0] for _ in range(3000)])[:, [3, 7, 11]]
    assert Counter(boards.max(axis=1))[2] == pytest.approx(300, abs=55)
    assert (boards > 0).sum(axis=0) == pytest.approx([1000] * 3, abs=90)


def test_turning_the_board_keeps_its_features():
    board = np.random.default_rng(0).integers(0, 16, (4, 4))
    on = sorted(GAME.features.indices(board))
    assert len(on) == 32 and GAME.features.size == 4 * 16**6
    assert (
        on
        == sorted(GAME.features.indices(np.rot90(board)))
        == sorted(GAME.features.indices(board.T))
    )


@pytest.mark.slow
def test_two_thousand_games_learn_far_better_than_chance():
    run = tdlab.train(GAME, episodes=2000)
    assert repr(run.method) == "QLearning(alpha=0.1, epsilon=0)"
    assert run.episodes["return"].tail(500).mean() > 8000  # a random game scores about 1,100
