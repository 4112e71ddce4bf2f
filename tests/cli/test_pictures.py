"""`--plot`, the report of `compare`, and `figure`."""

import html
import json
import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest

from tdlab import book

LEARNER = "--method q-learning --alpha 0.5 --epsilon 0.1"


@pytest.mark.parametrize(
    ("line", "name", "start"),
    [
        ("solve cliff", "new/a.png", b"\x89PNG"),
        ("evaluate walk5", "a.PDF", b"%PDF"),
        (f"train cliff {LEARNER} --episodes 40", "a.svg", b"<?xml"),
    ],
)
def test_plot_writes_its_file_beside_clean_json(said, tmp_path, line, name, start):
    assert "gamma" in json.loads(said(f"{line} --plot {name} --json"))
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize("verb", ["train", "solve", "evaluate"])
def test_a_bad_path_is_refused_before_the_problem_is_even_read(said, tmp_path, verb):
    (tmp_path / "folder.png").mkdir()
    (tmp_path / "file").touch()
    assert ".png, .svg or .pdf" in said(f"{verb} unknown --plot a.gif", 2)
    assert "it is a folder" in said(f"{verb} unknown --plot folder.png", 2)
    assert "not a folder" in said(f"{verb} unknown --plot file/a.png", 2)


def test_small_grids_are_drawn_in_the_terminal(said):
    assert "↑  C  C  C" in said("solve cliff")
    assert "! not optimal" in said(f"train cliff {LEARNER} --episodes 40")


@pytest.mark.slow
def test_training_without_a_plot_imports_no_heavy_library():
    code = f"""
import sys
from tdlab.cli import app
for problem in "Taxi-v4", "cliff":
    app(["train", problem, "--steps", "100", *{LEARNER.split()}], standalone_mode=False)
sys.exit(", ".join(sys.modules.keys() & {{"matplotlib", "pandas"}}) or 0)
"""
    done = subprocess.run([sys.executable, "-X", "utf8", "-c", code], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_the_report_s_command_reproduces_the_study(said, tmp_path):
    line = """compare walk19 --method td --alpha 0.1,0.5 --episodes 10 --out "it's $a <b>" --json"""
    first = said(line)
    page = (tmp_path / "it's $a <b>" / "report.html").read_text("utf-8")
    command = html.unescape(re.search("<pre>(.*)</pre>", page)[1])
    assert shlex.split(command) == ["tdlab", *shlex.split(line)]
    assert said(command.removeprefix("tdlab")) == first


def test_figure_lists_what_it_can_draw(said):
    assert "example-6.6" in said("figure")
    listed = [it["figure"] for it in json.loads(said("figure --json"))["figures"]]
    assert len(listed) >= 18 and listed == [script.name for script in book.scripts()]


def test_figure_writes_a_picture_and_its_numbers(said, tmp_path):
    result = json.loads(said("figure ex6.6 --runs 3 --out book --json"))
    table = pd.read_csv(tmp_path / "book" / "example-6.6.csv", converters={"mean": float})
    assert result["runs"] == 3 and set(table["runs"]) == {3}
    assert [row["mean"] for row in result["numbers"]] == list(table["mean"])
    assert (tmp_path / result["picture"]).read_bytes().startswith(b"\x89PNG")


def test_figure_checks_everything_before_it_draws_anything(said, tmp_path):
    assert "no figure '9.9'" in said("figure 4.1 9.9", 2)
    assert "--runs" in said("figure 7.2 --runs 0", 2)
    assert "format" in said("figure 7.2 --format gif", 2)
    assert "--runs would have no effect" in said("figure 4.1 --runs 5", 2)
    assert "need a figure" in said("figure --format svg", 2)
    assert not list(tmp_path.iterdir())
