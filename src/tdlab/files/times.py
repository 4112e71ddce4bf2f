"""Dates and times as numbers, to put a log's rows in order."""

import re
import warnings
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from tdlab.base.arrays import Floats

_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d(?:[.,]\d+)?))?(?: ?([ap])m)?", re.IGNORECASE)
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d|\d{4}-\d\d$|.*\d.*\b\d{4}\b|\d\d?-[a-z]{3}-\d", re.I)
_ZONE = re.compile(r":\d\d[\d.,]* ?(Z|[-+]\d\d)")
SECOND = 1e9
DAY = 86_400 * SECOND


def is_clock_time(cell: Any) -> bool:
    """Whether this is a time of day with no date, such as 14:30."""
    return _CLOCK.fullmatch(str(cell)) is not None and not isinstance(cell, timedelta)


def is_time(cell: Any) -> bool:
    """Whether a cell that is not a number looks like a date, a time or a duration."""
    return isinstance(cell, timedelta) or is_clock_time(cell) or bool(_DATE.match(str(cell)))


def nanoseconds(cells: list[Any]) -> Floats:
    """The time of each cell, from any origin; NaN for one that is not written like the first.

    A ValueError's message completes the sentence "The step '01/02/2024' ...".
    """
    if is_clock_time(cells[0]):
        return np.array([_clock_seconds(str(cell)) * SECOND for cell in cells])
    if isinstance(cells[0], timedelta):
        return _elapsed(pd.to_timedelta(cells, errors="coerce"))
    texts = [str(cell).strip() for cell in cells]
    if re.match(r"\d{4}\D", texts[0]):  # nobody writes the day between the year and the month
        zoned = np.array([bool(_ZONE.search(text)) for text in texts])
        times = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        return np.where(zoned == zoned[0], _elapsed(times), np.nan)  # a missing zone is unknown
    month_first, day_first = (_dates(texts, day_first) for day_first in (False, True))
    faults = np.isnan(month_first).sum(), np.isnan(day_first).sum()
    if faults == (0, 0) and (month_first.argsort() != day_first.argsort()).any():
        raise ValueError(
            "may give the day or the month first, which changes the order of the rows. "
            "Write dates as 2024-02-01"
        )
    return day_first if faults[1] < faults[0] else month_first


def _clock_seconds(text: str) -> float:
    if not (clock := _CLOCK.fullmatch(text)):
        return np.nan
    hours, minutes, seconds, half = clock.groups()
    hour = int(hours) % 12 + 12 * (half in "pP") if half else int(hours)
    return 3600 * hour + 60 * int(minutes) + float((seconds or "0").replace(",", "."))


def _dates(texts: list[str], day_first: bool) -> Floats:
    with warnings.catch_warnings(action="ignore"):  # that the text fits only the other order
        form = guess_datetime_format(texts[0], dayfirst=day_first) or "ISO8601"
    return _elapsed(pd.to_datetime(texts, format=form, errors="coerce", utc=True))


def _elapsed(times: Any) -> Floats:
    """Since the earliest, because a float cannot hold the nanoseconds since 1970."""
    if times.isna().all():
        return np.full(len(times), np.nan)
    return np.asarray((times - times.min()) / pd.Timedelta(1, "s") * SECOND, float)
