"""What version 0.1.0 stored still opens. `released/format-1.zip` holds the studies below."""

import pickle
import pickletools
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tdlab

SARSA = tdlab.Sarsa(alpha=0.5, epsilon=0.1)
SHORT = {"episodes": 4, "seeds": 4}


def shop(price=5.0):
    def reset(rng):
        return 0

    def step(state, action, rng):
        return 0, price * action * rng.random(), True

    return tdlab.Simulator(reset, step, states=1, actions=2)


STUDIES = {
    "grid": lambda: {"problem": "cliff", "methods": SARSA, "alpha": [0.1, 0.5], **SHORT},
    "defaults": lambda: {"problem": "cliff", "methods": ["sarsa", "q-learning"], **SHORT},
    "no-method": lambda: {"problem": "cliff", **SHORT},
    "prediction": lambda: {
        "problem": "walk5",
        "methods": tdlab.TD(alpha=0.1, policy="uniform", initial=np.full(7, 0.5)),
        **SHORT,
    },
    "value": lambda: {
        "problem": "cliff",
        "methods": SARSA,
        "gamma": 0.9,
        "measure": "value",
        **SHORT,
    },
    "policy": lambda: {
        "problem": "cliff",
        "methods": tdlab.MonteCarlo(exploring_starts=True, policy=tdlab.solve("cliff").policy),
        **SHORT,
    },
    "simulator": lambda: {"problem": shop(), "methods": SARSA, **SHORT},
    "tiles": lambda: {"problem": "CartPole-v1", **SHORT},
    "environment": lambda: {"problem": "Acrobot-v1", "methods": SARSA, "time_limit": 5, **SHORT},
}


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "released/format-1.zip", tmp_path)
    return tmp_path


def numbers(folder):
    tables = (pd.read_csv(folder / f"{name}.csv") for name in ("summary", "curves"))
    return pd.concat(table[["mean", "low", "high"]] for table in tables).to_numpy()


def opened(released, name, **change):
    """The study, and whether any run was made."""
    done, how = [], {"out": released / name, "compiled": False, "workers": 1}
    return tdlab.compare(**STUDIES[name]() | change, progress=done.append, **how), bool(done)


@pytest.mark.parametrize("name", STUDIES)
def test_a_folder_opens_whole(released, name):
    """Format 1 could not identify a user's code or an environment, so those runs are checked."""
    before = numbers(released / name)
    assert opened(released, name)[1] == (name in ("simulator", "environment"))
    np.testing.assert_allclose(numbers(released / name), before, rtol=1e-12)
    assert not opened(released, name)[1]


@pytest.mark.parametrize("name", ["grid", "defaults", "no-method", "tiles", "value"])
def test_an_unfinished_folder_ends_with_the_same_numbers(released, name):
    before, journal = numbers(released / name), released / name / "progress.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    assert opened(released, name)[1]
    np.testing.assert_allclose(numbers(released / name), before, rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("grid", {"alpha": [0.1, 0.6]}),
        ("grid", {"methods": "sarsa"}),
        ("grid", {"problem": "windy"}),
        ("grid", {"score": "final"}),
        ("value", {"gamma": 0.8}),
        ("simulator", {"problem": shop(50.0)}),
    ],
    ids=str,
)
def test_another_study_is_refused(released, name, change):
    journal = (released / name / "progress.jsonl").read_bytes()
    with pytest.raises(tdlab.Error, match="different study"):
        opened(released, name, **change)
    assert journal == (released / name / "progress.jsonl").read_bytes()


@pytest.mark.parametrize("name", ["defaults", "value"])
def test_a_pickled_study_opens_and_pickles_again(released, name):
    old = pickle.loads((released / f"{name}.pickle").read_bytes())
    packed = pickle.dumps(old)
    texts = [text for _, text, _ in pickletools.genops(packed) if isinstance(text, str)]
    assert not [text for text in texts if text.startswith("tdlab.")]
    for study in old, pickle.loads(packed):
        tables = pd.concat(it[["mean", "low", "high"]] for it in (study.summary, study.curves))
        np.testing.assert_allclose(tables, numbers(released / name), rtol=1e-12)
        labels = pd.read_csv(released / name / "summary.csv")["setting"].tolist()
        assert study.summary["setting"].tolist() == labels and study.problem.name == "cliff"
        assert study.title in repr(study) and study.maximised
