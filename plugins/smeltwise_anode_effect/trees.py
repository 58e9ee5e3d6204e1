"""The margin of boosted trees for many rows at once.

xgboost follows one row at a time down each tree. For trees this small it is several times faster to work out every
node for a few hundred rows, from the leaves up, as that vectorises. Training and explaining are left to xgboost.
"""

import json
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np

ROWS_AT_ONCE = 256


class Nodes(NamedTuple):
    """Those of all trees. Each tree's are numbered from its root, and a child comes after its parent."""

    roots: np.ndarray  # where each tree begins, and the last ends
    left: np.ndarray  # -1 at a leaf
    right: np.ndarray
    feature: np.ndarray
    number: np.ndarray  # a row below it goes left; at a leaf, the value
    gap_goes_left: np.ndarray


@numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
def _add_leaves(nodes: Nodes, columns: np.ndarray, work: np.ndarray, total: np.ndarray) -> None:
    for top in range(0, len(total), ROWS_AT_ONCE):
        sums = total[top : top + ROWS_AT_ONCE]
        for tree in range(len(nodes.roots) - 1):
            root = nodes.roots[tree]
            for node in range(nodes.roots[tree + 1] - 1, root - 1, -1):
                out, number = work[node - root], nodes.number[node]
                if nodes.left[node] < 0:
                    for row in range(len(sums)):
                        out[row] = number
                    continue
                values, gap = columns[nodes.feature[node], top:], nodes.gap_goes_left[node]
                left, right = work[nodes.left[node]], work[nodes.right[node]]
                for row in range(len(sums)):
                    value, below, above = values[row], left[row], right[row]
                    out[row] = below if (value < number) | (gap & (value != value)) else above
            for row in range(len(sums)):
                sums[row] += work[0, row]


def _sums(nodes: Nodes, table: np.ndarray, start: np.float32) -> np.ndarray:
    total = np.full(len(table), start, np.float32)
    work = np.empty((np.diff(nodes.roots).max(), ROWS_AT_ONCE), np.float32)
    _add_leaves(nodes, np.require(table.T, np.float32, ["C", "W"]), work, total)
    return total


@lru_cache(maxsize=8)
def _read(booster: Any) -> tuple[Nodes, np.float32]:
    """The nodes, and the margin before the first tree."""
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    kinds: dict[str, type] = {"left_children": int, "right_children": int, "split_indices": int}
    kinds |= {"split_conditions": np.float32, "default_left": bool}
    nodes = Nodes(
        np.cumsum([0, *(len(tree["left_children"]) for tree in trees)]),
        *(np.concatenate([tree[name] for tree in trees]).astype(kind) for name, kind in kinds.items()),
    )
    gaps = np.full((1, booster.num_features()), np.nan, np.float32)
    return nodes, (booster.inplace_predict(gaps, predict_type="margin") - _sums(nodes, gaps, np.float32(0)))[
        0
    ]


def margins(booster: Any, table: np.ndarray) -> np.ndarray:
    """As `booster.inplace_predict(table, predict_type="margin")`. It is fastest if the table lies column by column."""
    nodes, start = _read(booster)
    return _sums(nodes, table, start)
