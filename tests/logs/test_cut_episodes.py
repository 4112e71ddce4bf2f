"""Episodes that are cut short: with no next state, or with the cut flagged as an ending."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sample_logs import by_label, drawn, log, retries

import tdlab

BEHAVIOUR = -40 / 9


@pytest.fixture(scope="module")
def rows():
    return retries(1_500)


def with_final_rows(rows):
    last = rows.groupby("episode").tail(1)
    final = last[["episode"]].assign(state=np.where(last["terminated"], "closed", "open"))
    return pd.concat([rows, final]).sort_index(kind="stable")


def check(fitted):
    assert fitted.policy("open") == "pay" and fitted.start_value == approx(-4)
    assert fitted.behaviour.low < BEHAVIOUR < fitted.behaviour.high < fitted.behaviour.low + 1
    assert fitted.notes == ()


@pytest.mark.parametrize("form", [lambda rows: rows, with_final_rows])
def test_a_cut_hides_the_next_state_but_not_that_the_episode_went_on(rows, form):
    fitted = tdlab.fit(form(rows), gamma=1)
    check(fitted)
    assert fitted.counts.sum() == len(rows)


def test_a_replay_agrees_with_the_counts(rows):
    counted = tdlab.fit(rows, gamma=1, greedy=True)
    assert counted.policy("open") == "pay"
    assert tdlab.fit(rows, "q-learning", gamma=1).q == approx(counted.q, rel=1e-3)


def test_censored_rows_by_hand():
    """From a, 1 row in 5 ends. The other 4 go to b and c alike, and all 5 pay 3 on average."""
    steps = "a,x,1,b,0,0", "a,x,2,c,0,0", "a,x,3,,1,0", "a,x,4,,0,1", "a,x,5,,0,1"
    rows = log(*steps, "b,x,10,,1,0", "c,x,30,,1,0", header="s,a,r,sp,terminated,truncated")
    assert by_label(tdlab.fit(rows, gamma=1)) == approx({"a": 3 + 0.8 * 20, "b": 10, "c": 30})


def test_an_action_that_never_shows_a_next_state_leads_to_the_unknown():
    steps = ["a,pay,5,1,0", "a,wander,1,0,1", "a,wander,1,1,0"] * 20
    fitted = tdlab.fit(log(*steps, header="s,a,cost,terminated,truncated"), gamma=0.9, greedy=True)
    assert fitted.q.tolist() == [approx([5, 1 + 0.5 * 0.9 * 50])]
    assert "some action in state 'a'" in fitted.notes[0]


def test_a_replay_sees_only_the_logged_states(interpreted):
    rows = log("a,pay,5,1,0", "a,wander,1,0,1", header="s,a,cost,terminated,truncated")
    method = tdlab.QLearning(alpha=1, initial=np.zeros((1, 2)))
    assert tdlab.fit(rows, method, gamma=0.9, passes=1).q.tolist() == [approx([5, 1 + 0.9 * 50])]


def test_the_interval_covers():
    fits = [tdlab.fit(retries(200, seed), gamma=1, policy="behaviour") for seed in range(30)]
    assert sum(fitted.low < BEHAVIOUR < fitted.high for fitted in fits) >= 27
    assert np.mean([fitted.start_value for fitted in fits]) == approx(BEHAVIOUR, abs=0.15)


@pytest.mark.parametrize("rows_kept", [2, 3])
def test_endings_that_only_a_terminal_state_shows(rows, rows_kept):
    """The row of `closed` is written either always, or only if it falls within the limit."""
    ends = rows[rows["terminated"] == 1].assign(state="closed", reward=0)
    both = pd.concat([rows, ends]).sort_index(kind="stable").iloc[:, :4]
    check(tdlab.fit(both.groupby("episode").head(rows_kept), gamma=1, terminal="closed"))


def test_the_headers_of_d4rl():
    episodes = ["0,1,-1,0,0", "1,1,-1,0,0", "2,1,10,1,0", "0,0,-1,0,0", "0,1,-1,0,0", "1,0,-1,0,1"]
    episodes += ["0,1,-1,0,0", "1,0,-1,0,0", "0,1,-1,0,0", "1,1,-1,0,1"]
    rows = log(*episodes * 50, header="observations,actions,rewards,terminals,timeouts")
    assert tdlab.fit(rows, gamma=0.9).start_value == approx(6.2)


@pytest.mark.parametrize("keeps_truncated", [False, True])
def test_a_time_limit_that_sets_the_ending_flag_is_a_question(rows, keeps_truncated):
    merged = rows.assign(terminated=rows["terminated"] | rows["truncated"])
    merged = merged if keeps_truncated else merged.drop(columns="truncated")
    with pytest.raises(tdlab.Error, match=r"end at step 2,.*--done-at-limit.*--no-done-at-limit"):
        tdlab.fit(merged, gamma=1)
    check(tdlab.fit(merged, gamma=1, done_at_limit=True))
    as_flagged = tdlab.fit(merged, gamma=1, done_at_limit=False).behaviour_value
    assert as_flagged == approx(rows["reward"].sum() / 1_500)


def test_cuts_at_any_step_that_set_both_flags(rows):
    longer = rows[:1].assign(episode=-1, action="retry", reward=-1, terminated=0).iloc[[0] * 3]
    merged = pd.concat([longer, rows.assign(terminated=rows["terminated"] | rows["truncated"])])
    with pytest.raises(tdlab.Error, match=r"every truncated row.*--done-at-limit"):
        tdlab.fit(merged, gamma=1)
    check(tdlab.fit(merged, gamma=1, done_at_limit=True))


def test_a_few_long_episodes_are_enough_to_ask():
    rows = pd.DataFrame({"s": 0, "a": 0, "r": 1, "sp": 0, "done": np.arange(1, 801) % 200 == 0})
    with pytest.raises(tdlab.Error, match="4 episodes end at step 200"):
        tdlab.fit(rows)
    assert tdlab.fit(rows, gamma=0.9, done_at_limit=True).start_value == approx(10)


def test_a_horizon_that_is_part_of_the_state_raises_no_question():
    rows = drawn(tdlab.load("FrozenLake-v1", time_limit=8), 2_000)
    clock = 16 * rows.groupby("episode").cumcount()
    states = {"state": rows["state"] + clock, "next_state": rows["next_state"] + clock + 16}
    ended = rows.assign(**states, terminated=rows["terminated"] | rows["truncated"])
    assert tdlab.fit(ended.drop(columns="truncated")).coverage.rows == 2_000


@pytest.fixture(scope="module")
def corridor():
    """Three steps forward earn -1, -1 and 10. Episodes are cut after six steps."""
    rng, rows = np.random.default_rng(0), []
    for episode in range(300):
        state = 0
        for step in range(6):
            action = int(rng.integers(2))
            ends = state + action == 3
            flags = ends, step == 5 and not ends
            rows.append((episode, state, action, 10 if ends else -1, state + action, *flags))
            if (state := state + action) == 3:
                break
    return pd.DataFrame(rows, columns=["episode", "s", "a", "r", "sp", "terminated", "truncated"])


def test_a_reset_that_was_logged_as_the_next_state_is_not_a_move(corridor):
    plain = tdlab.fit(corridor, gamma=0.9)
    reset = corridor.assign(sp=corridor["sp"].where(~corridor["truncated"], 0))
    for rows in reset, reset.drop(columns="truncated"):
        fitted = tdlab.fit(rows, gamma=0.9)
        assert fitted.start_value == approx(6.2) and "resets by itself" in fitted.notes[-1]
        assert fitted.behaviour_value == approx(plain.behaviour_value)
    assert plain.notes == ()


def test_one_long_run_that_is_cut_into_pieces_keeps_its_next_states():
    rng = np.random.default_rng(0)
    path = np.cumsum(rng.geometric(0.5, 3001)) % 40
    rows = pd.DataFrame({"s": path[:-1], "r": path[:-1] % 3, "sp": path[1:]})
    pieces = tdlab.fit(rows.assign(truncated=rows.index % 5 == 4), gamma=0.9)
    assert pieces.values == approx(tdlab.fit(rows, gamma=0.9).values, rel=1e-4)
    assert not any("resets" in note for note in pieces.notes)


def test_rows_out_of_order_are_refused_where_only_their_order_links_them(corridor):
    rows = corridor.drop(columns="sp")
    for disordered in rows[::-1], rows.sample(frac=1, random_state=0):
        with pytest.raises(tdlab.Error, match="oldest first"):
            tdlab.fit(disordered, gamma=0.9)
        timed = disordered.assign(step=disordered.index)
        assert tdlab.fit(timed, gamma=0.9).start_value == approx(6.2)
    by_worker = rows.assign(episode=rows["episode"] % 4)
    assert tdlab.fit(by_worker, gamma=0.9).start_value == approx(6.2)
