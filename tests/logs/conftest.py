from functools import partial

import pytest

from tdlab.jit.machine import Machine
from tdlab.logs import replay


@pytest.fixture
def interpreted(monkeypatch):
    """Replays of a few rows are over long before they could be compiled."""
    monkeypatch.setattr(replay, "Machine", partial(Machine, compiled=False))
    monkeypatch.setattr(replay, "_LEAST_UPDATES", 2_000)
