import io

import numpy as np
import pandas as pd
import pytest

import tdlab

HEADER = "state,action,next_state,probability,reward\n"
CLEAN = """\
state,action,next_state,probability,reward,terminated
état neuf,run,état neuf,0.75,1250.5,false
état neuf,run,007,0.25,-20,false
007,run,7,1,0,false
7,None,NA,1,3,true
"""
FRAME = pd.read_csv(io.StringIO(CLEAN), dtype=str, keep_default_na=False)


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / "model.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tdlab.load(path, **options)

    return load


def test_labels_stay_as_typed(load):
    model = load(CLEAN)
    assert list(model.states) == ["état neuf", "007", "7", "NA"]
    assert list(model.actions) == ["run", "None"]
    assert model.reward.tolist() == [1250.5, -20, 0, 3]
    assert model.terminated.tolist() == [False, False, False, True]


SAVED = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "title": '"Pumps,\n2026",draft\n\nstate\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,\n  \n"),
    "spaces": CLEAN.replace(",", " , ").replace(", run ,", ', "run",'),
    "trailing commas": CLEAN.replace("e\n", "e,\n"),
    "headers": "From,DECISION,Next State,Prob.,Reward ($),Done\n" + CLEAN.partition("\n")[2],
    "numbers": CLEAN.replace("0.75", "3/4").replace("0.25", "25%").replace("-20", "($20)"),
    "thousands": CLEAN.replace("1250.5", '"1,250.50"'),
    "flags": CLEAN.replace("false", "").replace("true", "Yes"),
    "unseen differences": CLEAN.replace("état neuf", "e\u0301tat\u00a0neuf", 1),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_a_clean_one(load, form):
    assert load(SAVED[form]).fingerprint == load(CLEAN).fingerprint


def test_frames_and_workbooks(load, tmp_path):
    path = tmp_path / "model.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="Notes")
        FRAME.astype({"reward": float}).to_excel(book, sheet_name="A", index=False, startrow=2)
    for source in FRAME, FRAME.set_index(["state", "action"]), path:
        assert tdlab.load(source).fingerprint == load(CLEAN).fingerprint
    with pd.ExcelWriter(path, mode="a") as book:
        FRAME.assign(reward="?").to_excel(book, sheet_name="B", index=False, startrow=2)
    with pytest.raises(tdlab.Error, match="--sheet"):
        tdlab.load(path)
    with pytest.raises(tdlab.Error, match="sheet 'B', row 4 "):
        tdlab.load(path, sheet="B")


def test_integers_are_their_own_positions_in_any_row_order(load):
    model = load(HEADER + "10,1,9,1,1\n" + "".join(f"{s},0,0,1,{s}\n" for s in range(9, -1, -1)))
    assert (model.states.names, model.actions.names) == (range(11), range(2))
    assert model.reward.tolist() == [*range(10), 1]


@pytest.mark.parametrize(
    ("rows", "states"),
    [
        ("50,a,-3,1,1,1\n7,a,50,1,1,0", [-3, 7, 50]),
        ("1,a,0,1,1,0\n0,a,END,1,1,1", [0, 1, "END"]),
        ("0,a,1.0,1,1,0\n1,a,,1,1,1", [0, 1]),
        ("1.0,a,1.5,1,1,1\n1,a,1.0,1,1,1", ["1.0", "1", "1.5"]),
        (f"{10**17},a,{10**25},1,1,1", [10**17, 10**25]),
    ],
)
def test_kinds_of_label(load, rows, states):
    assert list(load("s,a,sp,p,r,done\n" + rows).states) == states


def test_labels_longer_than_those_in_the_first_rows_are_not_cut(load):
    names = [*map(str, range(200)), "a long name, the first", "a long name, the second"]
    assert len(load(HEADER + "".join(f'"{n}",go,0,1,1\n' for n in names)).states) == 202


@pytest.mark.parametrize("options", [{}, {"state": "stock,day"}])
def test_states_over_several_columns(load, options):
    text = "stock,day,action,next_stock,next_day,p,r\n11,2,sell,0,0,1,5\n1,12,sell,0,0,1,3\n"
    model = load(text, terminal="0,0", **options)
    assert (model.states.columns, list(model.states)) == (
        ("stock", "day"),
        [(0, 0), (1, 12), (11, 2)],
    )
    assert tdlab.solve(model).values == pytest.approx([0, 3, 5])


def test_named_columns_and_costs(load):
    text = "x,u,y,w,price,reward\na,cheap,END,1,2,0\na,dear,END,1,5,9\n"
    names = {"state": "x", "action": "u", "next_state": "y", "probability": "W", "cost": "price"}
    best = tdlab.solve(load(text, terminal="END", **names))
    assert (best.policy("a"), best.start_value) == ("cheap", pytest.approx(2))


@pytest.mark.parametrize(("decimal", "reward"), [(".", 1.234), (",", 1234)])
def test_an_ambiguous_number_needs_its_decimal_mark(load, decimal, reward):
    text = "s;a;sp;p;r\na;go;a;1;1.234\n"
    with pytest.raises(tdlab.Error, match=r"line 2 .*--decimal"):
        load(text)
    assert load(text, decimal=decimal).reward.tolist() == [reward]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            f'Title\n\n{HEADER}"x\ny",go,a,1,2\n\n,,,,\na,go,a,1,2\na,go,a,1,2\n',
            "model.csv, lines 8-9: the probabilities of action 'go' in state 'a' sum to 2, not 1",
        ),
        (HEADER + "worn,go,wron,1,2", "line 2: .*Did you mean 'worn'.*--terminal wron"),
        (HEADER + "a,go,a,1,x", r"line 2 \(state 'a', action 'go'\): the reward 'x' is not a"),
        (HEADER + "a,go,a,1,", "reward is blank"),
        (HEADER + "a,go,a,1,-inf", "line 2 .*not offered, and this state has no other"),
        (HEADER + "a,go,a,1,inf", "line 2: a reward .* is inf"),
        (HEADER + "a,go,a,1/0,1", "'1/0' is not a number"),
        (HEADER + "a,go,,1,1", "next_state is blank"),
        (HEADER + "a,go,a,0,5,1", "line 2: 6 cells under 5 headers"),
        (HEADER + "a,go,a,1,1\n" * 200 + "a,go,a,0,5,1", "line 202: 6 cells"),
        (HEADER + 'a,"go,a,1,1\n', "quotation mark"),
        ("s,a,sp,p,r,run\na,go,a,1,1,1\na,go,a,1,1,2", "Not used: the column 'run'"),
        ("s,a,sp,p,r,done\na,go,a,1,1,maybe", "neither true nor false"),
        ("s,a,sp,p,r,terminatd\na,go,a,1,1,1", "'terminatd' mark endings"),
        ("s,a,sp,p,r,cost\na,go,a,1,1,1", "both a reward and a cost"),
        ("s,a,sp,p,reward,Reward\na,go,a,1,1,1", "could each be the reward"),
        ("s,a,sp,p,rewrd\na,go,a,1,1", "no column for the reward. Did you mean 'rewrd'"),
        ("x,y\n1,2", "no column for the state"),
        (HEADER, "no rows"),
        ("", "empty"),
        (np.random.default_rng(0).bytes(500), "not text"),
        (b"PK\x03\x04broken", "as a spreadsheet"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_bad_files(load, text, message):
    with pytest.raises(tdlab.Error, match=message):
        load(text)


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    (tmp_path / "model.csv").touch()
    with pytest.raises(tdlab.Error, match=r"Did you mean 'model\.csv'"):
        tdlab.load(tmp_path / "modle.csv")


def test_a_file_large_enough_for_threads_reads_as_its_frame(tmp_path):
    random = np.random.default_rng(0)
    names = np.array([f"machine {index}" for index in range(150_000)])
    frame = pd.DataFrame({"s": names, "a": "go", "sp": random.permutation(names), "p": 1})
    frame["r"] = random.normal(size=len(names))
    (tmp_path / "large.csv").write_text("Title\n" + frame.to_csv(index=False), "utf-8-sig")
    assert tdlab.load(tmp_path / "large.csv").fingerprint == tdlab.load(frame).fingerprint


def test_a_column_may_be_both_a_label_and_a_number(load):
    model = load("s,price,sp,p\na,2,a,1\na,5,a,1\n", action="price", reward="price")
    assert (list(model.actions), model.reward.tolist()) == ([2, 5], [2, 5])


EXITS = HEADER + "hall,left,pit,1,0\nhall,right,porch,1,-1\nporch,right,home,1,-1\n"


@pytest.mark.parametrize("terminal", [None, ["pit", "home"]])
def test_an_exits_reward_is_never_dropped(load, terminal):
    advice = "line 5 .*exit's reward, give the row the probability 1, and true in a column headed"
    with pytest.raises(tdlab.Error, match=advice):
        load(EXITS + "pit,leave,pit,0,-10\nhome,leave,home,0,10\n", terminal=terminal)
    advised = EXITS + "pit,leave,pit,1,-10,true\nhome,leave,home,1,10,true\n"
    model = load(advised.replace("reward", "reward,terminated"), start="hall")
    assert tdlab.solve(model, gamma=1).start_value == pytest.approx(8)


def test_a_full_matrix_may_give_rewards_to_rows_that_never_happen(load):
    model = load(HEADER + "a,go,a,0,-1\na,go,b,1,-1\nb,go,a,0,-1\nb,go,b,0,-1\n", terminal="b")
    assert tdlab.solve(model).start_value == pytest.approx(-1)


@pytest.mark.parametrize(
    ("header", "rows", "sign"),
    [
        ("reward", "a,go,b,1,1\nb,reset,a,1,2\na,reset,a,1,-Inf", 1),
        ("reward", "a,go,b,1,1\nb,reset,a,1,2\na,reset,a,.5,−∞\na,reset,b,.5,99\na,go,a,0,-inf", 1),
        ("cost", "a,go,b,1,-1\nb,reset,a,1,-2\na,reset,a,1,Inf", -1),
    ],
)
def test_an_infinitely_bad_action_is_not_offered(load, header, rows, sign):
    best = tdlab.solve(load(f"s,a,sp,p,{header}\nb,go,a,1,0\n{rows}", start="a"), gamma=0.9)
    assert best.start_value == pytest.approx(sign * (1 + 0.9 * 2) / (1 - 0.81))
    assert best.policy.probabilities("a") == {"go": 1}


def test_a_column_of_discounts_is_not_ignored(load):
    with pytest.raises(tdlab.Error, match="one discount for all its rows"):
        load("state,action,next_state,probability,reward,Discount\na,x,a,1,1,0.5\n")
