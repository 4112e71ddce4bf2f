"""The record is of the real run: `explain` is its public face."""

import gymnasium
import numpy as np
import pytest
from registered import METHODS

import tdlab
from tdlab.methods.method import REGISTRY
from tdlab.views.explain.recording import changes, recorder, recording

SLIPPERY = tdlab.gridworld("S..\n.H.\n..G", step=-0.1, hole=-1, slip=0.2, gamma=0.9, time_limit=12)
VARIANTS = [
    *(cls(n=3) for cls in (tdlab.TD, tdlab.Sarsa, tdlab.ExpectedSarsa, tdlab.TreeBackup)),
    *(cls(n=3, target="uniform") for cls in (tdlab.TD, tdlab.Sarsa, tdlab.QSigma)),
    *(cls(trace="true-online") for cls in (tdlab.TDLambda, tdlab.SarsaLambda, tdlab.QLambda)),
    tdlab.SarsaLambda(trace="replacing"),
    tdlab.ExpectedSarsa(temperature=0.5),
    tdlab.MonteCarlo(policy="uniform"),
    tdlab.MonteCarlo(target="greedy"),
    tdlab.MonteCarlo(target="uniform", sampling="ordinary"),
    tdlab.MonteCarlo(exploring_starts=True),
    tdlab.Sarsa(n=3, restarts=True),
]


def replayed(explanation, run, label=None):
    """The table that the recorded changes make from zeros, each starting where the last ended."""
    table = np.zeros_like(run.values if run.pair_q is None else run.q)
    changes = explanation.changes
    for row in changes[changes.method == (label or explanation.labels[0])].itertuples():
        at = run.pairs.states.index(row.state)
        at = at if run.pair_q is None else (at, run.pairs.actions.index(row.action))
        assert table[at] == row.old
        table[at] = row.new
    return table


def learned(run):
    return run.values if run.pair_q is None else run.q


@pytest.mark.parametrize("method", METHODS + VARIANTS, ids=repr)
def test_the_recorded_updates_make_the_table_of_train(method):
    explanation = tdlab.explain(SLIPPERY, method, steps=150, seed=3)
    run = tdlab.train(SLIPPERY, method, steps=150, seed=3, compiled=False)
    assert learned(run).any()
    np.testing.assert_array_equal(replayed(explanation, run), learned(run))

    it = explanation.updates.dropna(
        subset="target"
    )  # a rule may solve for its values, or add to them
    parts = it.reward_sum + it.discount * it.bootstrap.fillna(0) + it.other
    np.testing.assert_allclose(parts, it.target, atol=1e-9)
    assert (it.other == 0).all()
    if not hasattr(method, "lam"):
        np.testing.assert_allclose(it.old + it.alpha * it.td_error, it.new, atol=1e-12)


@pytest.mark.parametrize("method", [it for it in METHODS if not it.plans_in_sweeps], ids=repr)
def test_a_method_that_follows_itself_makes_the_same_updates(method):
    updates = tdlab.explain(SLIPPERY, [method, method], steps=40, experience="shared").updates
    first, second = (it.drop(columns="method") for _, it in updates.groupby("method", sort=False))
    own_dice = method.name in ("dyna-q", "double-q-learning")  # which acting does not advance
    assert first.reset_index(drop=True).equals(second.reset_index(drop=True)) != own_dice


def test_ten_step_sarsa_learns_ten_steps_of_the_path_and_one_step_sarsa_one():
    methods = [tdlab.Sarsa(n=n, alpha=0.5, epsilon=0.1) for n in (1, 10)]
    both = tdlab.explain("dyna-maze", methods, episodes=1)
    log = tdlab.train("dyna-maze", methods[0], episodes=1, log=True, compiled=False).log
    path = list(zip(zip(log.row, log.column, strict=True), log.action, strict=True))
    one, ten = (it for _, it in both.updates.groupby("method"))
    for updates, n in (one, 1), (ten, 10):
        assert list(zip(updates.state, updates.action, strict=True)) == path
        assert updates.time.tolist() == list(range(len(path)))
        assert (updates.changed > 0).tolist() == [False] * (len(path) - n) + [True] * n
    assert ten.target[-10:].tolist() == pytest.approx(0.95 ** np.arange(9, -1, -1))
    assert ten.rewards.iloc[-10] == (0,) * 9 + (1,)
    assert ten.bootstrap[-10:].isna().all()
    assert ten.discount[:-10].tolist() == pytest.approx([0.95**10] * (len(path) - 10))


def test_the_follower_learns_as_the_book_would_from_the_leaders_steps():
    leader = tdlab.Sarsa(alpha=0.3, epsilon=0.2)
    both = tdlab.explain(
        SLIPPERY, [leader, tdlab.QLearning(alpha=0.5)], steps=200, experience="shared"
    )
    run = tdlab.train(SLIPPERY, leader, steps=200, log=True, compiled=False)
    Q, index = np.zeros_like(run.q), SLIPPERY.states.index
    for it in run.log.itertuples():
        pair = index((it.row, it.column)), SLIPPERY.actions.index(it.action)
        future = 0 if it.terminated else Q[index((it.next_row, it.next_column))].max()
        Q[pair] += 0.5 * (it.reward + 0.9 * future - Q[pair])
    np.testing.assert_array_equal(replayed(both, run, "sarsa"), run.q)
    np.testing.assert_allclose(replayed(both, run, "q-learning"), Q)


def test_methods_that_would_act_differently_each_make_their_own_run():
    methods = [cls(alpha=0.5, epsilon=0.1) for cls in (tdlab.Sarsa, tdlab.QLearning)]
    both = tdlab.explain(SLIPPERY, methods, episodes=12)
    assert both.experience == "own" and "Each method acts for itself" in both.who_acts
    for method, label in zip(methods, both.labels, strict=True):
        run = tdlab.train(SLIPPERY, method, episodes=12, compiled=False)
        np.testing.assert_array_equal(replayed(both, run, label), run.q)


def test_methods_that_follow_one_fixed_policy_share_their_steps():
    both = tdlab.explain(SLIPPERY, ["td", tdlab.DynaQ(policy="uniform", planning=0)], steps=30)
    assert both.experience == "shared" and "Shared experience" in both.who_acts
    td, dyna = (it.state.tolist() for _, it in both.updates.groupby("method"))
    assert td == dyna
    with pytest.raises(tdlab.Error, match="cannot have its own policy"):
        tdlab.explain(SLIPPERY, ["sarsa", tdlab.TD(policy="uniform")], experience="shared")
    with pytest.raises(tdlab.Error, match="cannot do together"):
        tdlab.explain(SLIPPERY, [tdlab.Sarsa(restarts=True), "sarsa"], experience="shared")


@pytest.mark.parametrize("alpha", [0.1, "visits:0.7"])
@pytest.mark.parametrize("trace", ["accumulating", "replacing"])
def test_the_traces_are_the_books_and_explain_every_change(trace, alpha):
    method = tdlab.TDLambda(lam=0.7, trace=trace, alpha=alpha)
    (recorded,) = tdlab.explain(SLIPPERY, method, steps=60).recording.records
    z = np.zeros(len(SLIPPERY.states))
    for update in recorded.updates:
        z *= 0.9 * 0.7 * (recorded.moments[update.origin].time > 0)
        z[update.state] = 1 + z[update.state] * (trace == "accumulating")
        assert {it.state: it.z for it in update.traces} == pytest.approx(
            {state: z[state] for state in np.flatnonzero(z)}
        )
        for it in update.traces:
            assert it.new == pytest.approx(it.old + it.alpha * update.error * it.z)
            assert alpha != 0.1 or it.alpha == pytest.approx(0.1)


def test_an_actor_moves_by_its_critics_error_times_the_gradient():
    method = tdlab.ActorCritic(alpha=0.2, actor_alpha=0.5)
    (recorded,) = tdlab.explain(SLIPPERY, method, steps=1).recording.records
    critic, *actor = recorded.updates
    taken = recorded.moments[0].action
    assert [it.table for it in recorded.updates] == ["V", "H", "H", "H", "H"]
    assert {(it.error, it.scheduled_alpha) for it in actor} == {(critic.error, 0.5)}
    assert [it.alpha for it in actor] == [0.5 * ((a == taken) - 0.25) for a in range(4)]
    weights = np.exp([it.new for it in actor])
    both = tdlab.explain(SLIPPERY, [method, "td"], steps=1)
    assert both.experience == "own" and "policy" not in both.settings[0]
    assert recorded.moments[0].policy == pytest.approx(weights / weights.sum())


def test_emphatic_traces_hold_the_emphasis_and_not_the_normalised_step_size():
    (recorded,) = tdlab.explain("windy", tdlab.EmphaticTD(), gamma=0.9, steps=3).recording.records
    assert [it.traces[0].z for it in recorded.updates] == pytest.approx([1, 1.9, 2.71])


def test_gradient_td_s_correction_is_an_addition_with_no_target():
    method = tdlab.GradientTD(alpha=0.1, beta=0.5)
    (recorded,) = tdlab.explain(SLIPPERY, method, steps=30).recording.records
    added = [it for it in recorded.updates if it.addition]
    assert added and all(np.isnan(it.target) for it in added)
    for it in added:
        ((source, weight),) = it.terms.items()
        assert (source.table, weight) == ("v", pytest.approx(-0.1 * 0.9))
        assert it.new - it.old == pytest.approx(weight * source.value)


def test_tree_backup_has_the_leaves_of_equation_7_16():
    first = np.random.default_rng(0).random((len(SLIPPERY.states), 4))
    method = tdlab.TreeBackup(n=2, target="uniform", initial=first)
    (recorded,) = tdlab.explain(SLIPPERY, method, steps=2).recording.records
    (update,) = recorded.updates
    terms = {(it.moment, it.action): weight for it, weight in update.terms.items()}
    untaken = {(1, A): 0.9 / 4 for A in range(4) if recorded.moments[1].action != A}
    last = {(2, A): 0.81 / 16 for A in range(4)}
    assert terms == pytest.approx({(1, None): 1, (2, None): 0.9 / 4} | untaken | last)


@pytest.mark.slow
def test_prioritized_sweeping_weighs_each_outcome_by_how_often_it_was_seen():
    method = tdlab.PrioritizedSweeping(policy="uniform")
    explanation = tdlab.explain(SLIPPERY, method, skip=30, episodes=1)
    log = tdlab.train(SLIPPERY, method, episodes=31, log=True, compiled=False).log
    recorded, index = explanation.recording.records[0], SLIPPERY.states.index
    for update in recorded.updates:
        (row, column), action = recorded.labels(update.state, update.action)
        so_far = log[: len(log) - explanation.steps + update.moment]
        seen = so_far[(so_far.row == row) & (so_far.column == column) & (so_far.action == action)]
        times = seen[~seen.terminated].value_counts(["next_row", "next_column"])
        weights = {source.state: weight for source, weight in update.estimates.items()}
        assert weights == pytest.approx({index(k): 0.9 * n / len(seen) for k, n in times.items()})
        assert update.reward_sum == pytest.approx(seen.reward.mean())
    assert max(len(it.estimates) for it in recorded.updates) > 1


@pytest.mark.slow
def test_dyna_q_shows_the_rewards_that_it_saw_before_the_recording():
    updates = tdlab.explain("windy", "dyna-q", skip=2, steps=5).updates
    assert set(updates.rewards) == {(-1,)} and not updates.other.any()


@pytest.mark.parametrize("trace", ["accumulating", "true-online"])
def test_a_trace_method_shows_the_one_step_target(trace):
    it = tdlab.explain(SLIPPERY, tdlab.TDLambda(trace=trace, alpha=0.1), steps=80).updates
    assert len(it) == 80
    assert set(it.discount.round(12)) == {0, 0.9}
    assert set(it.rewards.map(len)) == {1}
    assert set(it.alpha) == {0.1}
    assert it.changed.max() > 3


@pytest.fixture
def own_rules(monkeypatch):
    monkeypatch.setattr("tdlab.methods.method.REGISTRY", dict(REGISTRY))

    @tdlab.method
    class Assigning(tdlab.Rule):
        def step(self, S, A, R, S2, terminated, truncated):
            G = R if terminated else R + self.gamma * self.Q.max(S2)
            self.Q[S, A] += self.alpha(S, A) * (G - self.Q[S, A])
            return self.policy.choose(self.Q, S2)

    @tdlab.method
    class Adding(tdlab.Rule):
        def step(self, S, A, R, S2, terminated, truncated):
            G = R if terminated else R + self.gamma * self.Q.max(S2)
            self.Q.add(S, A, self.alpha(S, A) * (G - self.Q[S, A]))
            return self.policy.choose(self.Q, S2)

    @tdlab.method
    class Squashing(tdlab.Rule):
        def step(self, S, A, R, S2, terminated, truncated):
            self.Q.move(S, A, R + np.tanh(self.Q.mean(S2)), self.alpha(S, A))
            return self.random.below(self.Q.actions(S2))

    @tdlab.method
    class Predicting(tdlab.StateRule):
        def step(self, S, A, R, S2, terminated, truncated):
            G = R if terminated else R + self.gamma * self.V[S2]
            self.V[S] += self.alpha(S) * (G - self.V[S])
            return self.policy.choose(self.Q, S2)

    @tdlab.method
    class Mistaken(tdlab.Rule):
        def step(self, S, A, R, S2, terminated, truncated):
            self.Q.move(S, A + 4, R, 0.1)
            return 0

    @tdlab.method
    class Writing(tdlab.StateRule):
        def step(self, S, A, R, S2, terminated, truncated):
            self.Q.weights[:] += R
            return self.policy.choose(self.Q, S2)

    rules = Assigning, Adding, Predicting, Squashing, Mistaken, Writing
    return {cls.__name__: cls for cls in rules}


def test_what_a_rule_writes_directly_is_shown_or_refused(own_rules, monkeypatch):
    explanation = tdlab.explain(SLIPPERY, own_rules["Writing"], steps=20)
    run = tdlab.train(SLIPPERY, own_rules["Writing"], steps=20, compiled=False)
    np.testing.assert_array_equal(replayed(explanation, run), run.values)
    assert explanation.updates.target.isna().all()
    on_tiles = tdlab.explain("MountainCar-v0", own_rules["Writing"], steps=3).updates
    assert on_tiles.new.tolist() == [-16, -32, -48] and on_tiles.target.isna().all()
    monkeypatch.setattr(changes, "MOST_COMPARED", 3)
    with pytest.raises(tdlab.Error, match="without updating them one by one"):
        tdlab.explain(SLIPPERY, own_rules["Writing"], steps=20)


@pytest.mark.parametrize("method", ["double-q-learning", "sarsa-lambda", "td"])
def test_a_large_table_gives_the_same_changes(monkeypatch, method):
    small = tdlab.explain(SLIPPERY, method, steps=40).changes
    monkeypatch.setattr(changes, "MOST_COMPARED", 3)
    large = tdlab.explain(SLIPPERY, method, steps=40).changes
    assert set(large.itertuples(index=False)) == set(small.itertuples(index=False))


@pytest.mark.parametrize(
    ("name", "twin", "problem"),
    [
        ("Assigning", tdlab.QLearning, SLIPPERY),
        ("Adding", tdlab.QLearning, SLIPPERY),
        ("Predicting", tdlab.TD, "walk5"),
    ],
)
def test_an_update_written_out_by_hand_shows_its_target(own_rules, name, twin, problem):
    own, built_in = (
        tdlab.explain(problem, cls(alpha=0.25, policy="uniform"), steps=100).updates
        for cls in (own_rules[name], twin)
    )
    for column in "reward_sum", "discount", "bootstrap", "target", "alpha", "new":
        np.testing.assert_allclose(own[column], built_in[column], atol=1e-12)


def test_a_rule_that_is_not_linear_and_picks_its_own_actions(own_rules):
    method = own_rules["Squashing"](alpha=0.5)
    both = tdlab.explain(SLIPPERY, [method, "sarsa"], steps=100, experience="shared")
    run = tdlab.train(SLIPPERY, method, steps=100, compiled=False)
    np.testing.assert_array_equal(replayed(both, run), run.q)
    own, sarsa = (it for _, it in both.updates.groupby("method", sort=False))
    assert own.action.tolist() == sarsa.action.tolist()
    assert own.other.any()
    np.testing.assert_allclose(own.reward_sum + own.other, own.target)


def test_a_mistake_is_laid_at_the_rule_that_made_it(own_rules):
    for methods in ["sarsa", own_rules["Mistaken"]], [own_rules["Mistaken"], "sarsa"]:
        with pytest.raises(tdlab.Error, match=r"(?s)out of range in Mistaken.*A \+ 4"):
            tdlab.explain(SLIPPERY, methods, experience="shared")


class Corridor(gymnasium.Env):
    """No table, random moves, and a mask that forbids action 0 in odd states."""

    observation_space, action_space = gymnasium.spaces.Discrete(5), gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return 0, {"action_mask": np.array([1, 1, 1])}

    def step(self, action):
        assert action or self.at % 2 == 0
        self.at += int(self.np_random.random() < (action + 1) / 4)
        mask = np.array([1 - self.at % 2, 1, 1])
        return self.at, -1.0, self.at == 4, False, {"action_mask": mask}


def test_masked_actions_keep_their_labels():
    both = tdlab.explain(Corridor(), ["q-learning", "q-learning"], steps=200, experience="shared")
    run = tdlab.train(Corridor(), "q-learning", steps=200, compiled=False)
    offered = np.isfinite(run.q)
    for label in both.labels:
        np.testing.assert_array_equal(replayed(both, run, label)[offered], run.q[offered])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "methods"),
    [
        (SLIPPERY, [tdlab.Sarsa(alpha="linear:0.5:0.1"), tdlab.Sarsa(n=4)]),
        (Corridor(), [tdlab.QLearning()]),
        ("CartPole-v1", [tdlab.Sarsa(n=2, tiles=tdlab.Tiles(2, 3))]),
    ],
    ids=["two methods", "its own step", "tiles"],
)
def test_skipping_gives_the_end_of_the_whole_run(problem, methods):
    shared = {"experience": "shared"} if len(methods) > 1 else {}
    whole = tdlab.explain(problem, methods, episodes=8, **shared).updates
    late = tdlab.explain(problem, methods, skip=6, episodes=2, **shared).updates
    assert set(late.episode) == {7, 8}
    assert late.equals(whole[whole.episode > 6].reset_index(drop=True))


def test_tiles_name_each_update_by_its_observation():
    method = tdlab.Sarsa(n=3, alpha=0.2, tiles=tdlab.Tiles(4))
    updates = tdlab.explain("MountainCar-v0", method, steps=30).updates
    run = tdlab.train("MountainCar-v0", method, steps=30, log=True, compiled=False)
    assert updates.state.tolist() == list(zip(run.log.state_0, run.log.state_1, strict=True))[:28]
    np.testing.assert_allclose(updates.old + 0.2 * updates.td_error, updates.new)


@pytest.mark.parametrize(
    "method",
    [tdlab.QLearning(), tdlab.Sarsa(n=3), tdlab.SarsaLambda(), tdlab.TD(), tdlab.DoubleQLearning()],
    ids=repr,
)
def test_the_average_reward_is_part_of_each_target(method):
    explanation = tdlab.explain(SLIPPERY, method, average=True, steps=80)
    run = tdlab.train(SLIPPERY, method, average=True, steps=80, compiled=False)
    np.testing.assert_array_equal(replayed(explanation, run), learned(run))
    it, (recorded,) = explanation.updates, explanation.recording.records
    assert set(it.rewards.explode()) <= {-0.1, -1, 1} and it.average.any() and not it.other.any()
    np.testing.assert_allclose(it.reward_sum - it.average + it.bootstrap, it.target, atol=1e-12)
    assert recorded.updates[-1].average.new == run.start_value
    assert (
        sum(moment.restarted for moment in recorded.moments) == run.episode_count - run.cut_episodes
    )


def test_centred_estimates_lack_only_the_shared_offset():
    method = tdlab.QLearning(centring=True)
    explanation = tdlab.explain(SLIPPERY, method, steps=80)
    run = tdlab.train(SLIPPERY, method, steps=80, compiled=False)
    offset = explanation.recording.records[0].updates[-1].average.new / (1 - 0.9)
    live = SLIPPERY.live
    np.testing.assert_allclose(replayed(explanation, run)[live] + offset, run.q[live])
    assert not explanation.updates.other.any() and "centred" in explanation.notes[0]


def shop(**space):
    def step(state, order, rng):
        stock = max(state[0] + order - rng.integers(3), 0)
        return (stock, order), state[0] + order - stock - 0.3 * order, rng.random() < 0.1

    return tdlab.Simulator(lambda rng: (0, 0), step, actions=3, **space)


@pytest.mark.parametrize(
    ("problem", "method"),
    [
        ("walk19", tdlab.TD(features=tdlab.Fourier(3), alpha=0.1)),
        (SLIPPERY, tdlab.SarsaLambda(features=tdlab.Polynomial(2), alpha=0.1)),
        (
            shop(
                states=(6, 3),
                allowed=lambda s, a: s[0] + a <= 5,
                afterstate=lambda s, a: ((s[0] + a, a), 0.0),
            ),
            "q-learning",
        ),
    ],
    ids=["features", "features with traces", "afterstates"],
)
def test_where_estimates_share_weights_every_one_that_moves_is_recorded(
    problem, method, monkeypatch
):
    explanation = tdlab.explain(problem, method, steps=120)
    run = tdlab.train(problem, method, steps=120, compiled=False)
    live = np.isfinite(learned(run)) & (learned(run) != 0)
    np.testing.assert_allclose(replayed(explanation, run)[live], learned(run)[live], atol=1e-12)
    assert explanation.updates.changed.max() > 1 or not isinstance(problem, str)
    monkeypatch.setattr(changes, "MOST_COMPARED", 3)
    assert "too many estimates to follow" in tdlab.explain(problem, method, steps=120).notes[0]


@pytest.mark.parametrize("experience", ["own", "shared"])
def test_allowed_actions_of_vectors_keep_their_labels(experience):
    problem, method = (
        shop(low=(0, 0), high=(5, 2), allowed=lambda s, a: a != 1 - s[0] % 2),
        tdlab.Sarsa(n=2),
    )
    both = tdlab.explain(problem, [method, "q-learning"], steps=60, experience=experience).updates
    log = tdlab.train(problem, method, steps=60, log=True, compiled=False).log
    sarsa = both[both.method == "sarsa"]
    assert sarsa.action.tolist() == log.action.tolist()[: len(sarsa)]
    assert sarsa.state.tolist() == list(zip(log.state_0, log.state_1, strict=True))[: len(sarsa)]
    assert all(it.action != 1 - it.state[0] % 2 for it in both.itertuples())


def test_the_default_length_suits_short_episodes_and_endless_ones(monkeypatch):
    short = tdlab.explain("walk5")
    assert 100 <= short.steps < 200
    assert short.recording.records[0].moments[-1].ending == "terminated"
    monkeypatch.setattr(recording, "DEFAULT_MOST_STEPS", 50)
    endless = tdlab.explain("walk999", "monte-carlo")
    assert endless.steps == 50
    assert endless.updates.empty
    assert "stopped at its limit" in endless.notes[0]
    assert "made no update" in endless.notes[1]


def test_the_record_is_bounded(monkeypatch):
    with pytest.raises(tdlab.Error, match="steps must be a whole number from 1 to 20,000"):
        tdlab.explain("windy", steps=10**6)
    for module in recording, recorder:
        monkeypatch.setattr(module, "MOST_NUMBERS", 2000)
    cut = tdlab.explain("windy", tdlab.DynaQ(planning=20), steps=1000)
    assert cut.steps < 10
    assert "stopped at its limit" in cut.notes[0]
    with pytest.raises(tdlab.Error, match="too many to record"):
        tdlab.explain("windy", tdlab.DynaQ(planning=10**6))


def test_divergence_is_shown_up_to_where_it_is_plain():
    wild = tdlab.explain("walk5", tdlab.TDLambda(alpha=2, lam=1), steps=5000)
    assert "diverged" in wild.notes[0]
    assert abs(wild.updates.new.iloc[-1]) > 1e99
