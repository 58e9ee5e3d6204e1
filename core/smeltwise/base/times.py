"""Durations, moments and grids. Inside the core a moment is whole seconds since 1970, UTC."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import ArrayLike

from smeltwise.base.errors import SmeltwiseError

HOUR = 3600
DAY = 86400
EARLIEST = 0
LATEST = 4_102_444_800  # the year 2100
_UNITS = {"d": DAY, "h": HOUR, "min": 60, "s": 1}
_FIRST_DAY = -3660  # windows may reach back before EARLIEST


def seconds(duration: str) -> int:
    """`"15s"`, `"10min"`, `"1.5h"` or `"7d"` in whole seconds."""
    if (total := _whole_seconds(str(duration))) is None:
        raise SmeltwiseError(
            f"{duration!r} is not a duration in whole seconds, such as 15s, 10min, 12h or 7d"
        )
    return total


@lru_cache(maxsize=256)
def _whole_seconds(duration: str) -> int | None:
    match = re.fullmatch(r"\s*(\d{1,9}(?:\.\d+)?)\s*(s|min|h|d)\s*", duration)
    return None if not match or round(total := float(match[1]) * _UNITS[match[2]], 6) % 1 else round(total)


def format_duration(duration: float) -> str:
    """A number of seconds in the largest unit that holds it whole."""
    total = round(duration)
    return next(
        (f"{total // size}{unit}" for unit, size in _UNITS.items() if total % size == 0 < total), "0s"
    )


def parse_time(text: str, zone: ZoneInfo) -> int:
    """An ISO date or time; without an offset it is the site's local time."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise SmeltwiseError(
            f"{text!r} is not an ISO date or time, such as 2026-01-15 or 2026-01-15T06:00"
        ) from None
    if not 1970 < moment.year < 2100:
        raise SmeltwiseError(f"{text!r} is outside the years 1971 to 2099")
    return int((moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp())


def to_datetime(moment: float) -> datetime:
    return datetime.fromtimestamp(moment, UTC)


def local(moment: float, zone: ZoneInfo, form: str = "%Y-%m-%d %H:%M") -> str:
    """A moment as people at the site read it. In the hour that comes twice, it has the name of its zone."""
    shown = datetime.fromtimestamp(moment, zone)
    twice = shown.replace(fold=0).utcoffset() != shown.replace(fold=1).utcoffset()
    return shown.strftime(f"{form} %Z" if twice and "%H" in form and "%Z" not in form else form)


def to_seconds(moments: ArrayLike) -> np.ndarray:
    """datetime64 of any resolution, or seconds already, as int64 seconds."""
    array = np.asarray(moments)
    return (array.astype("datetime64[s]") if array.dtype.kind == "M" else array).astype(np.int64)


def to_datetime64(moments: ArrayLike) -> np.ndarray:
    return to_seconds(moments).view("datetime64[s]")


@cache
def _midnights(zone: ZoneInfo) -> np.ndarray:
    days = np.arange(_FIRST_DAY, LATEST // DAY - _FIRST_DAY)
    if zone.key == "UTC":
        return days * DAY
    starts = (datetime.combine(date(1970, 1, 1) + timedelta(day), time(), zone) for day in days.tolist())
    return np.array([start.timestamp() for start in starts], dtype=np.int64)


@dataclass(frozen=True)
class Grid:
    """Evenly spaced moments, numbered. Steps of whole days fall on the site's midnights, others count from 1970."""

    step: int
    zone: ZoneInfo

    def index(self, moments: ArrayLike) -> np.ndarray:
        """The number of the last grid point at or before each moment."""
        if self.step % DAY:
            return to_seconds(moments) // self.step
        day = np.searchsorted(_midnights(self.zone), to_seconds(moments), side="right") - 1 + _FIRST_DAY
        return day // (self.step // DAY)

    def point(self, index: ArrayLike) -> np.ndarray:
        if self.step % DAY:
            return np.asarray(index, dtype=np.int64) * self.step
        return _midnights(self.zone).take(np.asarray(index) * (self.step // DAY) - _FIRST_DAY, mode="clip")

    def floor(self, moments: ArrayLike) -> np.ndarray:
        return self.point(self.index(moments))

    def after(self, moments: ArrayLike) -> np.ndarray:
        return self.point(self.index(moments) + 1)

    def between(self, start: int, end: int) -> np.ndarray:
        """The points from `start` up to, but not including, `end`."""
        return self.point(np.arange(int(self.index(start - 1)) + 1, int(self.index(end - 1)) + 1))
