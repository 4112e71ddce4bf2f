from datetime import datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import tdlab
from tdlab.files.table import read_table

LOG = dict.fromkeys(["state", "action", "reward", "next_state", "terminated", "truncated"])
LOG |= dict.fromkeys(["episode", "step"])


def states(table):
    labels, positions = table.labels("state", "state", "next_state")
    return [[labels[at] for at in column] for column in positions]


@pytest.mark.parametrize("form", ["%.8f", "%.18e", "%f", "%.1f"])
def test_integers_and_flags_that_were_written_as_floats(tmp_path, form):
    rows, header = [[0, 1, -1, -12, 0], [-12, 1, 10, 2, 1]], "state,action,reward,next_state,done"
    np.savetxt(tmp_path / "log.csv", rows, form, ", ", header=header)
    table = read_table(tmp_path / "log.csv", LOG)
    assert states(table) == [[0, -12], [-12, 2]]
    assert table.flags("terminated").tolist() == [False, True]


@pytest.mark.parametrize(
    "headers",
    [
        "s_x,s_y,sp_x,sp_y",
        "s_x,s_y,s'_x,s'_y",
        "s0,s1,sp0,sp1",
        "From X,From Y,To X,To Y",
        "x_from,y_from,x_to,y_to",
        "state_x,state_y,next_x,next_y",
        "obs_0,obs_1,next_obs_0,next_obs_1",
    ],
)
def test_a_state_in_several_columns_is_paired_with_the_next(saved, headers):
    table = read_table(saved(f"{headers},seed,speed,action,reward\n1,2,3,4,5,6,go,0"), LOG)
    assert (states(table), table.unused) == ([[(1, 2)], [(3, 4)]], ["seed", "speed"])


@pytest.mark.parametrize("endings", ["terminals,timeouts", "terminations,truncations"])
def test_the_headers_of_d4rl_and_minari(saved, endings):
    table = read_table(saved(f"observations,actions,rewards,{endings}\n0,1,-1,0,1\n"), LOG)
    assert not table.unused
    assert (table.flags("terminated")[0], table.flags("truncated")[0]) == (False, True)


@pytest.mark.parametrize(
    "text", ["0,1,-1,1,0\n1,1,10,2,1\n", "a,go,a,0.5\n", "new,run\ngood,run\n", "0,1,2\n5,6,7\n"]
)
def test_a_table_with_no_header_is_told_so(saved, text):
    with pytest.raises(tdlab.Error, match="no header"):
        read_table(saved(text), LOG)


def test_numbered_columns_can_be_named_but_a_first_row_of_data_cannot(saved):
    table = read_table(pd.DataFrame([[5, 6]]), {"state": 0, "next_state": 1})
    assert states(table) == [[5], [6]]
    with pytest.raises(tdlab.Error, match="no header"):
        read_table(saved("5,6\n6,7\n"), {"state": "5", "next_state": "6"})


def test_decimals_are_numbers():
    frame = pd.DataFrame({"state": 0, "reward": [Decimal("1.250"), Decimal("-3")]})
    assert read_table(frame, LOG).numbers("reward").tolist() == [1.25, -3]


def test_other_cells_show_the_decimal_mark_of_text_in_a_frame():
    frame = pd.DataFrame({"state": 0, "reward": ["1,250.50", "3,000"]})
    assert read_table(frame, LOG).numbers("reward").tolist() == [1250.5, 3000]


def test_floats_are_read_to_the_last_digit(saved):
    rewards = np.random.default_rng(0).normal(size=500).tolist()
    path = saved("state,reward\n" + "".join(f"0,{reward!r}\n" for reward in rewards))
    assert read_table(path, LOG).numbers("reward").tolist() == rewards


def test_full_width_digits_are_digits(saved):
    assert states(read_table(saved("s,sp\n１２,12\n"), LOG)) == [[12], [12]]


def steps(cells):
    return read_table(pd.DataFrame({"state": 0, "step": cells}), LOG).numbers("step")


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2023-12-31", "2024-01-15"],
        ["2024/02/01", "2023/12/31", "2024/01/15"],
        ["2024-01-01T10:00:00.002Z", "2024-01-01T12:00+03:00", "2024-01-01 10:00:00.001Z"],
        ["01.02.2024 08:00", "31.12.2023 09:00", "15.01.2024 10:00"],
        ["2/1/2024", "12/31/2023", "1/15/2024"],
        ["03/01/2024", "01/01/2024", "02/01/2024"],  # in the same order either way
        ["1 Feb 2024", "31 Dec 2023", "15 Jan 2024"],
        ["1:05 PM", "9:30 AM", "12:00:30 PM"],
        [time(13), time(9, 30), time(12)],
        [datetime(2024, 1, day) for day in (3, 1, 2)],
        [timedelta(hours=hours) for hours in (30, 1, 2)],
    ],
    ids=lambda cells: str(cells[0]),
)
def test_dates_and_times_give_the_order_of_steps(cells):
    assert steps(cells).argsort().tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "02/01/2024"], "row 0 .*the day or the month first"),
        (["2024-01-01", "soon"], "row 1 .*'soon' is not a date"),
        (["2024-01-01 10:00+03:00", "2024-01-01 09:00"], "row 1 .*written like the first"),
        (["2024-01-01", ""], "row 1 .*blank"),
        (["23:55", "00:05"], "row 1 .*past midnight"),
        (["first", "second"], "'first' is not a number"),
    ],
)
def test_steps_whose_order_is_unclear(cells, message):
    with pytest.raises(tdlab.Error, match=message):
        steps(cells)


def test_unused_columns_line_up_with_the_rows_that_are_kept(saved):
    table = read_table(saved("state,action,user\n0,a,kim\n,,note\n1,a,\n2,a,kim\n"), LOG)
    assert table.unused_codes()["user"].tolist() == [0, -1, 0]


def test_an_option_that_cannot_take_effect_is_refused(saved):
    frame, path = pd.DataFrame({"state": [0], "reward": [0.5]}), saved("state,reward\n0,0.5\n")
    for source in frame, path:
        with pytest.raises(tdlab.Error, match="has no sheets"):
            read_table(source, LOG, sheet="A")
    with pytest.raises(tdlab.Error, match="decimal mark does not apply"):
        read_table(frame, LOG, decimal=",")
    with pytest.raises(tdlab.Error, match=r"'0\.5' is not a number with the decimal mark ','"):
        read_table(path, LOG, decimal=",").numbers("reward")
    assert read_table(frame.assign(reward="1,250"), LOG, decimal=",").numbers("reward") == [1.25]
