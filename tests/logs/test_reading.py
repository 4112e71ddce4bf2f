import numpy as np
import pandas as pd
import pytest
from gymnasium import Env, spaces
from sample_logs import drawn, ladder, log

import tdlab
from tdlab.logs.reading.table import read_log

PLAIN = "state,action,reward,next_state"


def episodes(read):
    """Such as ["a b END", "c d ..."]: each unbroken stretch, and whether it ended."""
    stretches = np.split(np.arange(len(read)), np.flatnonzero(read.over)[:-1] + 1)
    return [
        " ".join(map(read.states.text, read.state[rows]))
        + (
            " END"
            if read.terminated[rows[-1]]
            else f" ({[*read.states, '?'][read.next_state[rows[-1]]]})"
        )
        for rows in stretches
    ]


def starts(read):
    return [read.states[state] for state in read.starts]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("s,a,r,sp", ["1,x,5,30", "30,x,6,1"]),
        ("State,Action,NextState,Reward", ["1,x,30,5", "30,x,1,6"]),
        ("episode,step,state,action,reward,next_state,done", ["7,0,1,x,5,30,", "7,1,30,x,6,1,no"]),
    ],
)
def test_the_usual_headers_with_sparse_ids(header, rows, tmp_path):
    (path := tmp_path / "log.csv").write_text("\n".join([header, *rows]))
    read = read_log(path)
    assert (episodes(read), read.reward.tolist(), read.notes) == (["1 30 (1)"], [5, 6], ())


@pytest.mark.parametrize("slip", ["RUN", "run.", "ｒｕｎ"])
def test_labels_that_look_alike_stay_apart_and_are_pointed_out(slip):
    read = read_log(log("a,run,1,a", f"a,{slip},1,a", "a,rest,1,a", header=PLAIN))
    (note,) = read.notes
    assert len(read.actions) == 3
    assert "'run'" in note and repr(slip) in note and "different actions" in note


def test_a_workbook(tmp_path):
    log("a,x,1,b,0", "b,x,2,,1").to_excel(tmp_path / "log.xlsx", index=False)
    assert episodes(read_log(tmp_path / "log.xlsx")) == ["a b END"]


def test_flags_part_episodes_even_where_the_chain_goes_on():
    rows = "a,x,0,b,1,0", "b,x,0,a,0,1", "a,x,0,a,1,1", "a,x,0,b,0,0"
    read = read_log(log(*rows, header=f"{PLAIN},done,truncated"))
    assert episodes(read) == ["a END", "b (a)", "a END", "a (b)"]


def test_a_break_in_the_chain_begins_an_episode():
    read = read_log(log("a,x,0,b", "b,x,0,a", "b,x,0,b", "b,x,0,a", header=PLAIN))
    assert (episodes(read), starts(read)) == (["a b (a)", "b b (a)"], ["a", "b"])


def test_a_break_inside_a_named_episode_is_a_cut_but_no_start():
    read = read_log(log("1,a,x,0,b", "1,c,x,0,a", "2,b,x,0,c", header=f"episode,{PLAIN}"))
    assert (episodes(read), starts(read)) == (["a (b)", "c (a)", "b (c)"], ["a", "b"])


def test_interleaved_episodes_are_untangled_and_need_no_next_state():
    rows = "ann,a,x,1,0", "bob,c,x,2,0", "ann,b,x,3,1", "bob,a,x,4,0", "bob,b,x,5,0"
    read = read_log(log(*rows, header="episode,state,action,reward,done"))
    assert (episodes(read), read.reward.tolist()) == (["a b END", "c a b (?)"], [1, 3, 2, 4, 5])


def test_steps_order_an_episode_and_a_missing_one_is_a_break():
    rows = "1,4,e,x,0,1", "1,1,b,x,0,0", "1,0,a,x,0,0", "1,3,d,x,0,0"
    read = read_log(log(*rows, header="episode,step,state,action,reward,done"))
    assert (episodes(read), starts(read)) == (["a b (?)", "d e END"], ["a"])


def test_a_clock_with_uneven_ticks_makes_no_breaks():
    rows = "1,0,a,x,0,0", "1,15,b,x,0,0", "1,45,c,x,0,1"
    assert episodes(read_log(log(*rows, header="episode,t,state,action,reward,done"))) == [
        "a b c END"
    ]


def test_with_no_flags_a_state_that_is_never_left_is_ambiguous():
    rows = log("a,x,1,won", "a,y,0,lost", header=PLAIN)
    with pytest.raises(tdlab.Error, match=r"states 'won', 'lost'.*--endings.*--no-endings"):
        read_log(rows)
    assert episodes(read_log(rows, endings=True)) == ["a END", "a END"]
    assert episodes(read_log(rows, endings=False)) == ["a (won)", "a (lost)"]
    assert episodes(read_log(rows, terminal="won")) == ["a END", "a (lost)"]


def test_with_no_next_state_endings_means_each_last_row():
    rows = log("1,A,0", "1,B,0", "2,B,1", header="episode,state,reward")
    with pytest.raises(tdlab.Error, match=r"state 'B'.*--endings"):
        read_log(rows)
    assert episodes(read_log(rows, endings=True)) == ["A B END", "B END"]


def test_padding_after_a_terminal_state_is_dropped():
    read = read_log(log("a,x,1,z", "z,x,0,z", "z,x,0,z", "a,x,2,z", header=PLAIN), terminal="z")
    assert (episodes(read), starts(read)) == (["a END", "a END"], ["a", "a"])


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        (PLAIN, ["a,x,1,a", "a,x,lots,a"], "line 3.*'lots' is not a number"),
        (PLAIN, ["a,x,inf,a"], "line 2.*the reward is inf"),
        (PLAIN, ["a,x,1,a", "a,,1,a"], "line 3.*action is blank"),
        (PLAIN, ["a,x,1,"], "line 2.*next_state is blank"),
        (f"{PLAIN},propensity", ["a,x,1,a,0"], "line 2.*behaviour_probability is 0"),
        (f"{PLAIN},probability", ["a,x,1,a,0.5"], "as a model does"),
        (f"episode,step,{PLAIN}", ["1,0,a,x,1,a", "1,0,a,x,1,a"], "lines 2-3.*step 0 twice"),
        ("state,action,reward", ["a,x,1"], "no column for the next_state"),
        ("state,drug,reward,next_state", ["a,x,1,a"], "no column for the action"),
        ("episode,state,action,reward,next_stat", ["1,a,x,1,a"], "Did you mean 'next_stat'"),
        ("state,action,reward,done", ["a,x,1,0"], "no row with"),
    ],
)
def test_faults_are_named(header, rows, message, tmp_path):
    (path := tmp_path / "log.csv").write_text("\n".join([header, *rows]))
    with pytest.raises(tdlab.Error, match=message):
        read_log(path)


def clocked():
    def outcomes(state):
        stock, step = state
        return {order: [(1, (order, (step + 1) % 3), stock, False)] for order in (0, 1)}

    return tdlab.Model.from_function(outcomes, [(0, 0)], columns=["stock", "step"])


class TwoDials(Env):
    observation_space, action_space = spaces.Discrete(2), spaces.MultiDiscrete([2, 2])

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return int(action[0]), float(action[1]), bool(action.all()), False, {}


@pytest.mark.parametrize(
    "make",
    [lambda: "FrozenLake-v1", lambda: "cliff", lambda: ladder(costs=True), clocked, TwoDials],
)
def test_a_run_reads_back_with_no_options(make, tmp_path):
    kept = drawn(make(), 500)
    tdlab.train(make(), tdlab.TD(policy="uniform"), gamma=0.9, steps=500, log=tmp_path / "log.csv")
    read = read_log(tmp_path / "log.csv")
    assert (read.notes, len(read.starts)) == ((), kept["episode"].nunique())
    again = pd.DataFrame(
        read.states.to_columns(read.state)
        | read.actions.to_columns(read.action)
        | {"cost" if read.costs else "reward": read.sign * read.reward}
        | {"terminated": read.terminated, "behaviour_probability": read.probability}
    )
    shown = [name for name in kept if not name.startswith(("next_", "episode", "truncated"))]
    assert again.to_dict("list") == kept[shown].to_dict("list")


def test_the_first_bad_flag_is_the_one_named():
    rows = pd.DataFrame({"s": 0, "a": 0, "r": 1, "sp": 0, "done": [0, 7, 1, 2, 0, 0, 0, 0, 0]})
    with pytest.raises(tdlab.Error, match=r"row 1 .* 7 is neither"):
        tdlab.fit(rows)


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("episode,state,action,reward,done", "1,a,x,1,0 1,b,x,2,1 1,z,,, 2,b,x,3,0 2,a,,,"),
        ("episode,state,action,reward,done", "1,a,x,1,0 1,b,x,2,0 1,z,,0,1 2,b,x,3,0 2,a,,0,0"),
        ("state,action,reward,done,truncated", "a,x,1,0,0 b,x,2,1,0 z,,,, b,x,3,0,1 a,,,,"),
        ("episode,t,state,reward,done", "1,2,z,, 2,1,a,, 1,0,a,1,0 1,1,b,2,1 2,0,b,3,0"),
        (f"episode,{PLAIN},done", "1,a,x,1,b,0 1,b,x,2,z,1 1,z,,,, 2,b,x,3,a,0 2,a,,,,"),
    ],
)
def test_a_final_row_shows_where_an_episode_stopped(header, rows):
    read = read_log(log(*rows.split(), header=header))
    assert (episodes(read), read.reward.tolist()) == (["a b END", "b (a)"], [1, 2, 3])
    assert (starts(read), read.notes) == (["a", "b"], ())


def test_a_row_with_only_a_state_must_be_final():
    rows = log("1,a,x,1,0", "1,b,,,", "1,c,x,1,1", header="episode,state,action,reward,done")
    with pytest.raises(tdlab.Error, match=r"'b'.*action is blank, and the episode goes on"):
        read_log(rows)


def test_a_final_row_with_no_flags_is_ambiguous():
    rows = log("1,a,x,1", "1,z,,", header="episode,state,action,reward")
    with pytest.raises(tdlab.Error, match=r"state 'z'.*--endings"):
        read_log(rows)
    assert episodes(read_log(rows, endings=True)) == episodes(read_log(rows, terminal="z"))


def test_an_action_that_only_ever_comes_last_is_ambiguous():
    rows = [f"{episode},a,{action},1" for episode in range(5) for action in ("wait", "sell")]
    with pytest.raises(tdlab.Error, match=r"one of the actions in state 'a'.*--endings"):
        read_log(log(*rows, header="episode,state,action,reward"))


@pytest.mark.parametrize(
    ("column", "cells", "role"),
    [("stopped", [0, 1, 0, 0, 0, 0], "truncated"), ("patient", [7, 7, 8, 8, 9, 9], "episode")],
)
def test_an_unused_column_that_may_part_episodes_is_a_question(column, cells, role):
    rows = pd.DataFrame({"s": list("ababab"), "a": 0, "r": 1, "done": [0, 0, 0, 1, 0, 1]})
    rows[column] = cells
    with pytest.raises(tdlab.Error, match=f"'{column}'.*--{role}"):
        read_log(rows)
    assert episodes(read_log(rows, **{role: column})) == ["a b (?)", "a b END", "a b END"]
    assert episodes(read_log(rows, **{role: False})) == ["a b a b END", "a b END"]


@pytest.mark.parametrize("columns", [["state"], ["action"], ["shop", "level"]])
def test_measured_numbers_are_refused(columns):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"state": 0, "action": 0, "reward": np.ones(600), "done": 1, "shop": 1})
    rows[columns[-1]] = random.normal(size=600).round(3)
    state = columns if len(columns) > 1 else "state"
    way_out = "pandas.cut" if columns == ["action"] else "--state-bins"
    with pytest.raises(tdlab.Error, match=f"{columns[-1]}.* holds measured numbers.*{way_out}"):
        read_log(rows, state=state)
    rows[columns[-1]] = rows[columns[-1]].round(1)
    assert len(read_log(rows, state=state)) == 600


def test_a_mistyped_episode_id_is_refused():
    rows = pd.DataFrame({"episode": np.arange(100) // 10, "s": 0, "a": 0, "r": 1, "sp": 0})
    rows.loc[34, "episode"] = 33
    with pytest.raises(tdlab.Error, match=r"row 34.*episode 33 lies inside episode 3"):
        read_log(rows)
    assert len(read_log(rows.sort_values("episode")).starts) == 11


def test_dates_order_the_steps():
    rows = "1,2024-03-01,c,x,0,1", "1,2024-01-09,a,x,0,0", "1,2024-02-01,b,x,0,0"
    read = read_log(log(*rows, header="episode,date,state,action,reward,done"), step="date")
    assert episodes(read) == ["a b c END"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"endings": True}, "would end no episode"), ({"done_at_limit": True}, "no column that")],
)
def test_an_answer_that_changes_nothing_is_refused(options, message):
    with pytest.raises(tdlab.Error, match=message):
        read_log(log("a,x,1,b", "b,x,1,a", header=PLAIN), **options)
