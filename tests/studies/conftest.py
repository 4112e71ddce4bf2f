import pytest

from tdlab.studies import execution, scheduling


@pytest.fixture
def small_blocks(monkeypatch):
    """Each block is two seeds of one setting."""
    monkeypatch.setattr(execution, "batch_size", lambda *_: 2)
    monkeypatch.setattr(scheduling, "_BLOCK_SECONDS", 0)


@pytest.fixture
def stop_past():
    """Makes a `progress` function that presses Ctrl-C once some fraction is done."""

    def make(fraction):
        def progress(done):
            if done > fraction:
                raise KeyboardInterrupt

        return progress

    return make
