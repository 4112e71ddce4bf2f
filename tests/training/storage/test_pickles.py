"""Today's pickles: what they name, and what may change without breaking them."""

import copy
import inspect
import io
import os
import pickle
import pickletools
import runpy
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import stored_cases as cases

import tdlab
from tdlab.base import stored
from tdlab.training.learner import Learner
from tdlab.training.storage import migrations
from tdlab.training.storage.release.finder import OLD_NAMES

EVERYTHING = cases.PICKLES | cases.CLOUDPICKLES


def names_in(packed):
    return {text for _, text, _ in pickletools.genops(packed) if isinstance(text, str)}


@pytest.mark.parametrize("name", EVERYTHING)
def test_a_pickle_names_no_private_module_and_answers_alike(name):
    thing = EVERYTHING[name]()
    packed, twin = cases.dumps(thing, name), copy.deepcopy(thing)
    if "notebook" not in name:  # whose class is written out, with the bases that it derives from
        assert not [text for text in names_in(packed) if text.startswith("tdlab.")]
    assert len(packed) < 200_000  # no unused room: an episode log alone has 6 MB
    expected = cases.answers(thing, name)
    cases.assert_alike(cases.answers(pickle.loads(packed), name), expected)
    cases.assert_alike(cases.answers(twin, name), expected)


def test_an_exception_keeps_its_run():
    unsaved = pickle.loads(pickle.dumps(tdlab.UnsavedError(cases.run("td"), "The disk is full.")))
    assert unsaved.run.steps == cases.STEPS and str(unsaved).startswith("The disk is full. The run")
    interrupted = pickle.loads(pickle.dumps(tdlab.Interrupted(cases.run("td"))))
    assert interrupted.run.steps == cases.STEPS and "203 steps" in str(interrupted)


@dataclass(frozen=True)
class Commented(tdlab.Linear):
    comment: str = ""


def test_a_users_subclass_keeps_its_class_and_fields():
    assert pickle.loads(pickle.dumps(Commented(1, 0, comment="mine"))) == Commented(
        1, 0, comment="mine"
    )


@pytest.fixture
def redeclare(monkeypatch):
    """`stored`, undone after the test."""

    def declare(kind, cls):
        monkeypatch.setitem(stored.BY_KIND, kind, None)
        monkeypatch.setitem(stored.KIND_OF, cls, None)
        return stored.stored(kind)(cls)

    return declare


def test_a_class_may_move_be_renamed_and_gain_a_field(redeclare):
    @dataclass(frozen=True)
    class Elsewhere:
        mean: float
        low: float
        high: float
        level: float = 0.95

    interval = cases.fit().gain
    today = pickle.dumps(interval)
    redeclare("Interval", Elsewhere)
    assert pickle.loads(today) == Elsewhere(interval.mean, interval.low, interval.high, 0.95)


@pytest.mark.parametrize("declared", [False, True])
def test_a_part_may_move_and_gain_a_field(declared, tmp_path, monkeypatch):
    run, agent = cases.run("sarsa", save=tmp_path / "run"), cases.agent("sarsa")
    packed = pickle.dumps((run, agent))
    expected = cases.answers(run, "run"), cases.answers(agent, "agent")
    original = Learner.__init__

    def with_a_new_field(self, *arguments, **options):
        self.spare = 7
        original(self, *arguments, **options)

    monkeypatch.setattr(Learner, "__init__", with_a_new_field)
    monkeypatch.setattr(Learner, "saved", Learner.saved + ("spare",) * declared)
    monkeypatch.setattr(Learner, "__module__", "tdlab.elsewhere")
    run, agent = pickle.loads(packed)
    assert (cases.answers(run, "run"), cases.answers(agent, "agent")) == expected
    assert cases.answers(tdlab.load_run(tmp_path / "run", cases.lake()), "run") == expected[0]
    old = Path(__file__).parents[1] / "saved" / "v2-sarsa.tdlab"
    assert tdlab.load_run(old, cases.lake()).steps == cases.STEPS


def test_a_migration_serves_pickles_and_files_alike(tmp_path, monkeypatch):
    """The next version is made to count episodes from 1,000."""

    def step(kind, fields):
        if kind == "Snapshot":
            episodes = fields["values"]["learner.episodes"] + 1000
            fields = fields | {"values": fields["values"] | {"learner.episodes": episodes}}
        return kind, fields

    run = cases.run("td", save=tmp_path / "run")
    packed = pickle.dumps(run)
    monkeypatch.setitem(migrations.STEPS, stored.VERSION, step)
    for module in "migrations", "records":
        monkeypatch.setattr(f"tdlab.training.storage.{module}.VERSION", stored.VERSION + 1)
    for later in pickle.loads(packed), tdlab.load_run(tmp_path / "run", cases.lake()):
        assert later.episode_count == run.episode_count + 1000


def test_every_version_has_its_migration():
    assert list(migrations.STEPS) == list(range(1, stored.VERSION))


@pytest.mark.parametrize(
    "record",
    [
        ("Linear", stored.VERSION + 1, {"start": 1, "end": 0}),
        ("Linear", stored.VERSION, {"start": 1, "end": 0, "warm_up": 5}),
        ("Cosine", stored.VERSION, {}),
    ],
)
def test_a_newer_pickle_is_refused(record):
    with pytest.raises(tdlab.Error, match="Upgrade tdlab"):
        tdlab.unpickle(*record)


def test_every_name_of_the_first_release_is_served_and_no_other():
    finder = pickle.Unpickler(io.BytesIO())
    for module, names in OLD_NAMES.items():
        assert all(callable(finder.find_class(f"tdlab.{module}", name)) for name in names.split())
    with pytest.raises(AttributeError):
        finder.find_class("tdlab.core.model", "Modle")
    with pytest.raises(TypeError, match="Only old pickles"):
        finder.find_class("tdlab.core.tables", "Table")()


@pytest.mark.slow
def test_a_new_process_needs_only_pickle():
    old = (Path(__file__).parents[1] / "saved" / "0.1.0.zip").as_posix()
    script = f"""
import pickle, sys, zipfile
print(pickle.load(sys.stdin.buffer).episodes)
print(pickle.loads(zipfile.ZipFile({old!r}).read("run car.pickle")).steps)
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script],
        input=pickle.dumps(cases.PICKLES["score"]()),
        env=os.environ | {"PYTHONPATH": str(Path(tdlab.__file__).parents[1])},
    )
    assert printed.split() == [b"5", b"203"]


def test_unpickling_a_rule_leaves_the_arrays_that_it_was_made_from_alone():
    bonuses = np.zeros(3)

    class Reading(cases.own_rule()):
        def __init__(self, setup):
            super().__init__(setup)
            self.bonuses = bonuses

    function, record = cases.agent(tdlab.method(Reading)()).__reduce_ex__(5)
    record = copy.deepcopy(record)
    bonuses[:] = 1
    assert not function(*record).rule.bonuses.any() and bonuses.all()


def test_running_a_module_again_does_not_replace_its_classes():
    env = tdlab.to_gymnasium("cliff")
    runpy.run_path(inspect.getfile(type(env)), run_name=type(env).__module__)
    assert type(pickle.loads(pickle.dumps(env))) is type(env)
