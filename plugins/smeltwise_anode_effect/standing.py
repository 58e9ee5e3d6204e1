"""The core's on and off delays, followed for every threshold at once."""

import numpy as np


def _throughout(extreme: np.ufunc, level: np.ndarray, rows: int, unknown: float) -> np.ndarray:
    """The `extreme` of each row and the `rows` before it, or `unknown` if any of them is missing."""
    found, reach = np.array(level, np.float64), 0
    while step := min(reach + 1, rows - reach):
        found[step:] = extreme(found[step:], found[:-step])
        reach += step
    found[:rows] = np.nan
    return np.where(np.isnan(found), unknown, found)


def _heights(level: np.ndarray, on_rows: int, off_rows: int) -> np.ndarray:
    """Each row clips the height, between the lowest level of the on delay and the highest of the off delay.

    Two clips in a row are one clip. So each pass doubles the rows that `low` and `high` stand for, until they meet.
    """
    low, high = (
        _throughout(np.minimum, level, on_rows, -np.inf),
        _throughout(np.maximum, level, off_rows, np.inf),
    )
    high[:1], step = low[:1], 1
    while (low < high).any():
        bounds = low[step:], high[step:]
        low[step:], high[step:] = (
            np.minimum(np.maximum(end[:-step], bounds[0]), bounds[1]) for end in (low, high)
        )
        step *= 2
    return low


def raises(level: np.ndarray, thresholds: np.ndarray, on_rows: int, off_rows: int) -> tuple[np.ndarray, ...]:
    """The rows at which an alarm would be raised, each with the range of rising `thresholds` that it is raised at.

    An alarm that stands at one threshold stands at all lower ones, so one height tells the state of them all.
    NaN neither raises nor clears, and restarts both delays.
    """
    standing = np.append(-np.inf, _heights(level, on_rows, off_rows))
    rows = np.flatnonzero(standing[1:] > standing[:-1])
    first, beyond = (np.searchsorted(thresholds, standing[rows + k], side="right") for k in (0, 1))
    return rows, first, beyond
