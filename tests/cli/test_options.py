"""No option of any command is ignored, and a repeated one adds up or is refused.

The options come from the commands themselves, so one with no line in option_cases.txt fails.
"""

import io
import json
import shlex
import shutil
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import typer

import tdlab
from tdlab.cli import app

CLI = typer.main.get_command(app)
OPTIONS = [
    (command, option)
    for command in CLI.commands
    for option in CLI.commands[command].params
    if option.param_type_name == "option"
]
# Added to each line that does not have them, to keep it short.
SMALL = {
    "train": ["--steps 60"],
    # The default learner finds the optimum of these tiny problems, whatever the option.
    "compare": ["--steps 60", "--seeds 2", "--workers 1", "--method q-learning"],
    "explain": ["--steps 60"],
    "simulate": ["--episodes 5"],
}
TEXT_ONLY = "--json", "--rows"  # the others are judged by their JSON
ECHOES = {"seconds", "setting", "label", "time_limit", "methods", "acting"}


class Case(NamedTuple):
    command: str
    line: str
    option: str
    again: str | None
    refusal: str | None

    @property
    def name(self):
        return self.option.split()[0]

    def __str__(self):
        return f"{self.command} {self.line} {self.option}"


def read_cases():
    for text in Path(__file__).with_name("option_cases.txt").read_text("utf-8").splitlines():
        if text.strip() and not text.startswith("#"):
            parts, _, refusal = text.partition("| refused:")
            commands, line, option, again, *_ = *map(str.strip, parts.split("|")), None
            for command in commands.split():
                yield Case(command, line, option, again, refusal.strip() or None)


CASES = list(read_cases())


def cases_of(command, option):
    return [case for case in CASES if case.command == command and case.name in option.opts]


def write_inputs():
    """Beside each usual column is another that an option can choose, with other contents."""
    Path("room.map").write_text("step: -1\ngoal: 3\ngamma: 0.9\nS..\n..G\n")
    moves = {(row, column): "right" if column < 2 else "down" for row, column in np.ndindex(2, 3)}
    policy = pd.Series(moves, name="action").rename_axis(["row", "column"])
    policy.drop((1, 2)).to_csv("policy.csv")
    Path("own.py").write_text("def steps(run):\n    return run.episode_count\n")
    Path("always.csv").write_text("state,action\na,x\nb,x\nc,x\n")

    random = np.random.default_rng(0)
    model = pd.DataFrame(
        {"state": list("aaaabbbb"), "action": list("xxyyxxyy"), "next_state": list("abababab")}
        | {"probability": 0.5, "reward": random.random(8), "terminated": [0, 0, 0, 1] * 2}
        | {"here": list("bbaaaabb"), "move": list("yyxxxxyy"), "there": list("aabbbaba")}
        | {"odds": [0.25, 0.75] * 4, "pay": random.random(8), "stop": [1, 0] * 4}
    )
    rows = 120
    states = random.choice(list("abc"), rows + 1)
    log = pd.DataFrame(
        {"episode": np.arange(rows) // 6, "state": states[:-1], "next_state": states[1:]}
        | {"action": random.choice(list("xy"), rows), "reward": random.random(rows)}
        | {"terminated": np.arange(rows) % 12 == 5, "stop": np.arange(rows) % 12 == 2}
        | {"here": states[:0:-1], "move": random.choice(list("xy"), rows), "there": states[:-1]}
        | {"pay": random.random(rows), "visit": np.arange(rows) // 3, "hour": -np.arange(rows)}
        | {"odds": 0.9}
    )
    log.loc[log.terminated, "next_state"] = "end"
    for table, name, book, thousands in (
        (model, "model.csv", "book.xlsx", "thousands.csv"),
        (log, "log.csv", "logs.xlsx", "thousands_log.csv"),
    ):
        table.to_csv(name, index=False)
        plain = table.drop(columns=["pay", "odds"]).assign(reward="1.250")
        plain.replace(0.5, "1/2").to_csv(thousands, index=False)
        with pd.ExcelWriter(book, engine="openpyxl") as sheets:
            table.to_excel(sheets, sheet_name="A", index=False)
            table.assign(reward=table.pay).drop(columns=["terminated", "stop"]).assign(
                next_state=table.there
            ).to_excel(sheets, sheet_name="B", index=False)
    tdlab.train("room.map", "sarsa", steps=10, seed=5, save="run.tdlab")


class Outcome(NamedTuple):
    refusal: str | None
    output: str = ""
    files: frozenset = frozenset()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a line beside the inputs, and clears up. Compiling is not the point, so nothing is."""
    folder = tmp_path_factory.mktemp("options")

    @cache
    def run(command, *parts):
        words = shlex.split(" ".join(parts))
        for default in map(str.split, SMALL.get(command, ())):
            words += [] if default[0] in words else default
        with chdir(folder), redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()):
            try:
                assert not CLI.main([command, *words], standalone_mode=False)
                return Outcome(None, out.getvalue(), written())
            except tdlab.Error as error:
                return Outcome(str(error))
            finally:
                for path in set(folder.iterdir()) - inputs:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()

    def written():
        files = set(folder.rglob("*.*")) - inputs
        return frozenset((path, path.suffix == ".csv" and path.read_text()) for path in files)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tdlab.jit.compilation.disabled", lambda: True)
        with chdir(folder):
            write_inputs()
        inputs = set(folder.iterdir())
        yield run


def result(run, case, *options):
    """The outcome, less the parts that merely repeat the command line."""
    if case.name in TEXT_ONLY:
        return run(case.command, case.line, *options)
    outcome = run(case.command, case.line, *options, "--json")
    if outcome.refusal:
        return outcome
    echoes = ECHOES | {case.name.strip("-").replace("-", "_")}

    def without_echoes(fields):
        if not is_table(fields.get("settings")):
            fields.pop("settings", None)
        return {key: value for key, value in fields.items() if key not in echoes}

    return outcome._replace(output=repr(json.loads(outcome.output, object_hook=without_echoes)))


def is_table(settings):
    """`compare` gives its results under this name, and the other commands their settings."""
    return isinstance(settings, list) and "mean" in settings[0]


def test_every_option_has_a_case():
    missing = [f"{command} {it.opts[0]}" for command, it in OPTIONS if not cases_of(command, it)]
    assert not missing, f"Add a line to tests/cli/option_cases.txt for: {', '.join(missing)}"


@pytest.mark.parametrize("case", CASES, ids=str)
def test_an_option_changes_the_result_or_is_refused(run, case):
    outcome = result(run, case, case.option)
    if case.refusal:
        assert case.refusal in (outcome.refusal or "it was accepted")
    else:
        assert outcome.refusal is None
        assert outcome != result(run, case)


@pytest.mark.parametrize("command", CLI.commands)
def test_a_repeated_option_that_takes_one_value_is_refused(run, command):
    for option in (it for name, it in OPTIONS if name == command and not it.multiple):
        twice = [option.opts[0], *["1"] * (not option.is_flag)] * 2
        assert f"{option.opts[0]} " in run(command, *twice).refusal
        assert "given 2 times" in run(command, *twice).refusal


@pytest.mark.parametrize(
    ("command", "option"),
    [pytest.param(name, it, id=f"{name} {it.opts[0]}") for name, it in OPTIONS if it.multiple],
)
def test_a_repeated_list_adds_up_or_is_refused(run, command, option):
    case = next((case for case in cases_of(command, option) if case.again), None)
    assert case, "In tests/cli/option_cases.txt, give this option a second time."
    both = result(run, case, case.option, case.again)
    if both.refusal:
        assert case.refusal or "one method" in both.refusal
    else:
        assert both not in (result(run, case, case.option), result(run, case, case.again))
