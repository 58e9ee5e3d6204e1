"""A month of a line has thousands of parts, whose indexes mostly say the same. That is kept in memory only once."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np

Names = TypeVar("Names", bound=Hashable)


@lru_cache(maxsize=32)
def shared(names: Names) -> Names:
    """One object for equal collections of names."""
    return names


@lru_cache(maxsize=32)
def shared_array(numbers: tuple[int, ...]) -> np.ndarray:
    return np.broadcast_to(np.array(numbers, np.int64), len(numbers))  # read-only


@lru_cache(maxsize=32)
def places_of(names: tuple[str, ...]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


def shared_rows(rows: Sequence[Sequence[int]]) -> np.ndarray:
    """If all rows are equal, it holds only one."""
    array = np.array(rows, np.int64)
    return (
        np.broadcast_to(array[0].copy(), array.shape) if len(array) and (array == array[0]).all() else array
    )
