"""A table's endings are found, or asked about. They are never passed over."""

import io

import pandas as pd
import pytest

import tdlab

GAME = (
    "state,action,next_state,probability,reward,{}\nplay,stop,play,1,10,{}\nplay,go,play,1,1,{}\n"
)


def best(source, **options):
    solution = tdlab.solve(tdlab.load(source, **options), gamma=0.95)
    return solution.policy("play"), round(solution.start_value, 4)


@pytest.mark.parametrize("header", ["game_over", "dones", "finished", "end", "Terminals", "Done?"])
def test_the_usual_headers_for_endings(saved, header):
    assert best(saved(GAME.format(header, "true", "false"))) == ("go", 20)


@pytest.mark.parametrize(
    "flags",
    [
        *(("true", "false"), ("1", "0"), ("Yes", ""), ("1.000000e+00", "0.000000e+00")),
        *(("✓", ""), ("ended", "running"), ("Terminal", "")),
    ],
)
def test_an_unused_column_of_flags_is_a_question_with_two_answers(saved, flags):
    text = GAME.format("crashed", *flags)
    for source in saved(text), pd.read_csv(io.StringIO(text)):
        with pytest.raises(tdlab.Error, match=r"'crashed' mark endings\?.*--terminated none"):
            tdlab.load(source)
        assert best(source, terminated="crashed") == ("go", 20)
        assert best(source, terminated=False) == best(source, terminated="none") == ("stop", 200)


@pytest.mark.parametrize(
    "text",
    [
        GAME.format("crashed", "true", "NA"),
        GAME.format("", "true", "false"),
        GAME.format("game_over", "x", ""),
        GAME.format("finished,end", "1,0", "0,1"),
        GAME.format("crashed", 0, 0) + "play,go,play,0,0,0\n" * 200 + "play,quit,play,1,0,1\n",
    ],
    ids=["a missing value", "no header", "crosses", "two columns", "far down"],
)
def test_endings_that_are_easy_to_miss(saved, text):
    with pytest.raises(tdlab.Error, match="mark endings"):
        tdlab.load(saved(text))


@pytest.mark.parametrize(
    ("header", "cells"),
    [("note", ("yes", "see below")), ("end", ("9:00", "17:00")), ("checked", ("no", "no"))],
)
def test_other_unused_columns_raise_no_question(saved, header, cells):
    assert best(saved(GAME.format(header, *cells))) == ("stop", 200)


def test_no_question_is_asked_once_the_endings_are_found(saved):
    assert best(saved(GAME.format("done,risky", "1,0", "0,1"))) == ("go", 20)


def test_two_columns_of_endings_are_a_question_if_they_disagree(saved):
    assert best(saved(GAME.format("done,game_over", "1,yes", "0,no"))) == ("go", 20)
    source = saved(GAME.format("done,game_over", "0,yes", "0,no"))
    with pytest.raises(tdlab.Error, match=r"line 2.*'game_over'.*--terminated"):
        tdlab.load(source)
    assert best(source, terminated="game_over") == ("go", 20)


def test_an_unused_column_may_hold_lists():
    frame = pd.read_csv(io.StringIO(GAME.format("info", "", ""))).assign(info=[[1], {}])
    assert best(frame) == ("stop", 200)
