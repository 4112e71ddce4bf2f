"""Pictures of values and policies show the right numbers in the right places."""

import gymnasium
import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d import Axes3D
from pytest import approx
from rendering import legend, rendered

import tdlab
from tdlab.views.plots.saving import encoded

# Matplotlib 3.10 itself uses names that pyparsing has deprecated.
pytestmark = pytest.mark.filterwarnings("error", "ignore:.* deprecated.* use ")
LEARNER = tdlab.QLearning(alpha=0.5, epsilon=0.1)
COLUMNS = ["state", "action", "next_state", "probability", "reward", "terminated"]


def part(ax, name):
    return next((it for it in ax.get_children() if it.get_gid() == name), None)


def cells_of(collection):
    centres = (path.vertices[:-1].mean(axis=0) for path in collection.get_paths())
    return [(round(y), round(x)) for x, y in centres]


def words(ax):
    return {it.get_position(): it.get_text() for it in ax.texts}


@pytest.mark.parametrize("problem", ["windy-king", "FrozenLake-v1", "CliffWalking-v1"])
def test_each_arrow_points_along_its_action_and_endings_have_none(problem):
    best = tdlab.solve(problem)
    grid, arrows = best.model.grid, part(rendered(tdlab.plot, best), "arrows")
    kinds = np.array(grid.kinds)
    free = [tuple(cell) for cell in np.argwhere(np.isin(kinds, ["open", "start"]))]
    assert cells_of(arrows) == free
    state_at = {tuple(cell): state for state, cell in enumerate(grid.cells)}
    for cell, path in zip(free, arrows.get_paths(), strict=True):
        right, down = path.vertices[3] - path.vertices[[0, 6]].mean(axis=0)
        move = grid.moves[best.policy.likeliest[state_at[cell]]]
        assert tuple(np.sign(np.round([down, right], 6))) == move


def test_the_path_follows_the_wind():
    ax = rendered(tdlab.plot, tdlab.solve("windy"))
    path = part(ax, "path").get_xydata().round().tolist()
    assert path[:5] == [[0, 3], [1, 3], [2, 3], [3, 3], [4, 2]] and path[-1] == [7, 3]
    assert "path: 15 steps" in legend(ax)
    assert [it.get_text() for it in ax.get_xticklabels()][2:5] == ["2\n", "3\n↑1", "4\n↑1"]


def test_there_is_no_path_on_ice_or_under_a_horizon():
    assert part(rendered(tdlab.plot, tdlab.solve("FrozenLake-v1")), "path") is None
    assert part(rendered(tdlab.plot, tdlab.solve("cliff", horizon=20)), "path") is None


def test_a_loop_and_its_infinite_values_are_named():
    ax = rendered(tdlab.plot, tdlab.evaluate("cliff", lambda state: "up"))
    assert legend(ax)[-2:] == ["value −∞", "path: it loops"]


def test_exactly_the_cells_with_a_worse_action_are_framed():
    run, best = tdlab.train("cliff", LEARNER, episodes=40), tdlab.solve("cliff")
    wrong = [
        state
        for state in best.model.states
        for chances in [run.policy.probabilities(state)]
        if {action for action, p in chances.items() if p} - set(best.optimal_actions(state))
    ]
    assert 0 < len(wrong) < 37
    assert cells_of(part(rendered(tdlab.plot, run), "mistakes")) == wrong


@pytest.mark.parametrize(("side", "arrows"), [(30, True), (200, False)])
def test_large_grids_keep_what_can_be_seen(side, arrows):
    rows = ["S" + "." * (side - 1), *["." * side] * (side - 2), "." * (side - 1) + "G"]
    best = tdlab.solve(tdlab.gridworld(rows))
    ax = rendered(tdlab.plot, best)
    assert (part(ax, "arrows") is not None) == arrows
    assert len(ax.texts) <= 2 and f"path: {2 * side - 2} steps" in legend(ax)
    assert ax.images[0].get_array().ravel()[:-1].tolist() == best.values[:-1].tolist()


@pytest.mark.parametrize(("problem", "lowest"), [("blackjack", 12), ("Blackjack-v1", 4)])
def test_the_strategy_chart(problem, lowest):
    ax = rendered(tdlab.plot, tdlab.solve(problem, gamma=1))
    chart = {(x, y + lowest): word[0].upper() for (x, y), word in words(ax).items()}
    assert "".join(chart[x, 12] for x in range(10)) == "HHHSSSHHHH"
    assert "".join(chart[x, 18] for x in range(11, 21)) == "HSSSSSSSHH"
    assert legend(ax) == ["stick", "hit"]


def test_two_columns_make_a_board():
    best = tdlab.solve("car-rental", cars=8, moves=3)
    ax = rendered(tdlab.plot, best)
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("first", "second")
    assert words(ax) == {(b, a): str(best.policy((a, b))) for a, b in best.model.states}
    assert rendered(tdlab.plot_values, best).images[0].get_array()[8, 0] == best.values[72]


def test_a_chain_sets_estimates_against_the_truth():
    run = tdlab.train("walk5", tdlab.TD(alpha=0.1, initial=0.5), episodes=20, compiled=False)
    exact, estimate = rendered(tdlab.plot, run).lines
    assert exact.get_xydata() == approx(np.array([(k, k / 6) for k in range(1, 6)]))
    assert list(estimate.get_ydata()) == list(run.values[1:6])


def test_relative_values_are_compared_up_to_a_constant():
    method = tdlab.TD(alpha=0.1, initial=7)
    run = tdlab.train("walk5", method, average=True, steps=300, compiled=False)
    exact, estimate = (line.get_ydata() for line in rendered(tdlab.plot, run).lines)
    assert np.sqrt(np.mean((exact - estimate) ** 2)) == approx(run.rms_error) and run.rms_error < 1


def test_a_taxi_run_s_values_are_a_scatter_of_its_live_states():
    run = tdlab.train("Taxi-v4", LEARNER, steps=20_000)
    right, wrong, _ = rendered(tdlab.plot_values, run).lines
    exact, estimates = np.vstack([right.get_xydata(), wrong.get_xydata()]).T
    assert len(exact) == 400
    assert np.sqrt(np.mean((exact - estimates) ** 2)) == approx(run.rms_error)


def test_taxi_s_policy_is_a_map_for_each_errand():
    best, env = tdlab.solve("Taxi-v4"), gymnasium.make("Taxi-v4").unwrapped
    ax = rendered(tdlab.plot, best)
    values = ax.images[0].get_array()
    assert values.count() == 400 and legend(ax) == ["pick up", "drop off"]
    assert values[6 * 1 + 3, 6 * 2 + 4] == best.values[env.encode(3, 4, 2, 1)]
    letters = words(ax)
    assert letters[6 * 2 + 0, 6 * 1 + 4] == "P" and letters[6 * 4 + 4, 6 * 1 + 0] == "D"


def test_action_values_lie_towards_their_moves_and_the_cliff_does_not_set_the_scale():
    best = tdlab.solve("cliff")
    wedges = part(rendered(tdlab.plot_action_values, best), "action values")
    found = {}
    for path, q in zip(wedges.get_paths(), wedges.get_array(), strict=True):
        (x, y), (tip_x, tip_y) = path.vertices[[0, 2]]
        found[(y, x), (round(2 * (tip_y - y)), round(2 * (tip_x - x)))] = q
    assert len(found) == 37 * 4
    assert [found[(2, 3), move] for move in ((0, 1), (-1, 0), (1, 0))] == [-9, -11, -113]
    assert wedges.norm.vmin > -25


def test_action_values_in_stripes_and_as_a_table():
    best = tdlab.solve("blackjack")
    ax = rendered(tdlab.plot_action_values, best)
    stick, hit = (text for (x, y), text in words(ax).items() if (round(x), round(y)) == (9, 8))
    q = best.q[best.model.states.index((20, 10, 0))]
    assert [float(it.replace("−", "-")) for it in (stick, hit)] == approx(q, abs=0.005)
    gambler = tdlab.solve("gambler")
    image = rendered(tdlab.plot_action_values, gambler).images[0].get_array()
    assert image[49, 49] == approx(0.4) and image.count() == len(gambler.pairs)
    with pytest.raises(tdlab.Error, match="state values only"):
        tdlab.plot_action_values(tdlab.train("walk5", "td", steps=5, compiled=False))


def test_blackjack_s_surfaces_have_its_values(monkeypatch):
    heights, best = [], tdlab.solve("blackjack")
    draw = Axes3D.plot_surface

    def watched(ax, x, y, z, **look):
        heights.append(z)
        draw(ax, x, y, z, **look)

    monkeypatch.setattr(Axes3D, "plot_surface", watched)
    assert len(rendered(tdlab.plot_surface, best).figure.axes) == 2
    for ace, z in enumerate(heights):
        assert z.shape == (10, 10)
        assert z[18 - 12, 7 - 1] == best.values[best.model.states.index((18, 7, ace))]
    for result, ax, message in [
        (best, Figure().add_subplot(projection="3d"), "two surfaces"),
        (tdlab.solve("cliff"), Figure().add_subplot(), "projection"),
        (tdlab.solve("gambler"), Figure(), "two parts"),
    ]:
        with pytest.raises(tdlab.Error, match=message):
            tdlab.plot_surface(result, ax)


def test_binned_states_keep_their_words_and_any_value_names_its_bin():
    run = tdlab.train("CartPole-v1", LEARNER, state_bins=3, steps=300, compiled=False)
    assert rendered(tdlab.plot, run).get_xlabel() == "step"
    ax = rendered(tdlab.plot_policy, run, at={"cart position": 0.1, "cart velocity": -0.1})
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("pole angle", "angular velocity")
    assert rendered(tdlab.plot_values, run).get_xlabel() == "pole angle"
    assert "at cart position = 0, cart velocity = 0" in ax.get_title("left")


def test_a_slice_of_a_table():
    best = tdlab.solve("blackjack")
    ax = rendered(tdlab.plot_values, best, dimensions=("player", "usable_ace"), at={"dealer": 7})
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("player", "usable_ace")
    assert "at dealer = 7" in ax.get_title("left")
    assert ax.images[0].get_array()[1, 6] == best.values[best.model.states.index((18, 7, 1))]


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        ("blackjack", {"dimensions": (0, 0)}, "2 different dimensions"),
        ("blackjack", {"dimensions": "player"}, "2 different dimensions"),
        ("blackjack", {"dimensions": (0, 1), "at": {1: 5}}, "that at does not hold"),
        ("blackjack", {"dimensions": (0, "deeler")}, "dealer"),
        ("blackjack", {"at": {"dealer": 12}}, "no state at dealer = 12"),
        ("gambler", {"dimensions": (0, 1)}, "these states have one"),
        ("cliff", {"label": "mine"}, "drawn by plot_policy"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(problem, options, message):
    with pytest.raises(tdlab.Error, match=message):
        tdlab.plot(tdlab.solve(problem), Figure(), **options)


def test_a_fit_of_two_columns_shows_its_values_and_only_the_advice_that_it_gives():
    rng = np.random.default_rng(0)
    a, b, action = rng.integers(2, size=(3, 2000))
    reward = 10 * a + b + 5 * action * (a + b == 2) + rng.normal(size=2000) * (a + b == 2)
    log = pd.DataFrame({"a": a, "b": b, "action": action, "reward": reward, "terminated": True})
    fitted = tdlab.fit(log.assign(next_a=a, next_b=b), state="a,b", gamma=0.9)
    ax = rendered(tdlab.plot, fitted)
    assert ax.images[0].get_array().ravel().tolist() == fitted.values.tolist()
    assert ax.images[0].colorbar.ax.get_ylabel() == "in-sample value"
    assert {place: word for place, word in words(ax).items() if word} == {(1, 1): "1"}
    assert "go on as before" in legend(ax)[-1]


def test_convergence_is_drawn_from_the_history():
    best = tdlab.solve("FrozenLake-v1", method="value-iteration", history=True)
    ax = rendered(tdlab.plot, best)
    assert list(ax.lines[0].get_ydata()) == [it.residual for it in best.history]
    timed = rendered(tdlab.plot_convergence, best, against="seconds")
    assert list(timed.lines[0].get_xdata()) == [it.seconds for it in best.history]
    exact = tdlab.solve("cliff", method="value-iteration", history=True)
    assert legend(tdlab.plot_convergence(exact, ax, label="cliff")) == ["cliff", "residual 0"]
    with pytest.raises(tdlab.Error, match="history=True"):
        tdlab.plot_convergence(tdlab.solve("cliff"))


def test_named_states_with_costs_and_odd_labels():
    odd, trap = r"$\oops{$ <b>", "_trap\n\x1b[2J"
    rows = [(odd, "$x$", "end", 1, 3, True), (trap, "stay", trap, 1, 1, False)]
    table = pd.DataFrame(rows, columns=COLUMNS).rename(columns={"reward": "cost"})
    best = tdlab.solve(table, gamma=1, start=odd)
    ax = rendered(tdlab.plot, best)
    svg = encoded(ax.figure, "svg").decode()
    assert r"$\oops{$ &lt;b&gt; → $x$" in svg and r"_trap \x1b[2J → stay" in svg and "+∞" in svg
    assert ax.get_xlabel() == "cost" and ax.lines[0].get_xdata()[0] == 3
    assert r"$\oops{$" in encoded(rendered(tdlab.plot_policy, best).figure, "svg").decode()


@pytest.mark.slow
def test_tiles_are_sampled_where_the_picture_says():
    car = tdlab.load("MountainCar-v0", time_limit=20_000)
    sarsa = tdlab.Sarsa(alpha=0.5, epsilon=0, tiles=tdlab.Tiles(tilings=8, bins=8))
    run = tdlab.train(car, sarsa, gamma=1, episodes=3)
    values, actions = (rendered(it, run).images[0] for it in (tdlab.plot, tdlab.plot_policy))
    assert values.get_extent() == [-1.2, 0.6, -0.07, 0.07]
    q = run.policy.action_values((-1.2 + 1.8 * 40.5 / 120, -0.07 + 0.14 * 65.5 / 120))
    assert values.get_array()[65, 40] == q.max() < 0 and actions.get_array()[65, 40] == q.argmax()
    assert values.get_array().mask[0, -1]  # never visited
    assert (values.axes.get_xlabel(), values.axes.get_ylabel()) == ("position", "velocity")
    assert legend(actions.axes)[:3] == ["push left", "no push", "push right"]
    turned = rendered(tdlab.plot, run, dimensions=("velocity", 0)).images[0]
    assert turned.get_array()[40, 65] == q.max()


def test_results_with_no_model():
    env = gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), lambda r: r - 0.1)
    run = tdlab.train(env, LEARNER, steps=300, compiled=False, log=True)
    for result in run, tdlab.fit(run.log):
        shown = result.values[np.isin(list(result.pairs.states), run.log.state)]
        assert list(rendered(tdlab.plot, result).lines[0].get_xdata()) == list(shown)
        assert not len(rendered(tdlab.plot_policy, result).lines[1].get_xdata())  # no mistakes


def test_axes_are_used_and_returned_and_no_setting_changes():
    before, ax = dict.copy(matplotlib.rcParams), Figure(figsize=(3, 2)).add_subplot()
    assert tdlab.plot(tdlab.solve("cliff"), ax) is ax
    encoded(ax.figure, "svg")
    assert list(ax.figure.get_size_inches()) == [3, 2] and dict.copy(matplotlib.rcParams) == before


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(tdlab.Error, match="what solve, evaluate, train or fit returns"):
        tdlab.plot("cliff")
    with pytest.raises(tdlab.Error, match="what compare returns"):
        tdlab.plot_curves(tdlab.solve("cliff"))
    with pytest.raises(tdlab.Error, match="ax must be"):
        tdlab.plot(tdlab.solve("cliff"), "cliff.png")
