"""Writes a run's experience as the log that `fit` reads."""

import os
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.files.writing import csv_in_pieces
from tdlab.training.driver import Driver
from tdlab.training.experience import Tape
from tdlab.training.task import hidden_states

if TYPE_CHECKING:
    import pandas as pd


class RunLog(ExitStack):
    """Streams to a file, so memory does not grow with the run. With True, it keeps the rows."""

    def __init__(self, driver: Driver, destination: str | os.PathLike[str] | bool) -> None:
        super().__init__()
        self._driver, self._episode = driver, 1
        self._pieces: list[pd.DataFrame] = []
        self._write: Any = self._pieces.append
        if not isinstance(destination, bool):
            self._write = self.enter_context(csv_in_pieces(destination))

    def drain(self) -> None:
        driver, tape = self._driver, self._driver.learner.tape
        assert isinstance(tape, Tape)
        steps = tape.drain()
        if looks_like := hidden_states(driver.task.problem):
            seen = np.arange(driver.setup.states)
            seen[list(looks_like)] = list(looks_like.values())
            steps = replace(steps, state=seen[steps.state], next_state=seen[steps.next_state])
        self._write(steps.frame(driver.space, driver.setup.sign, self._episode))
        self._episode = driver.learner.episodes + 1

    def frame(self) -> "pd.DataFrame | None":
        if not self._pieces:
            return None
        import pandas as pd

        return pd.concat(self._pieces, ignore_index=True)
