import numpy as np
import pytest
import xgboost

from smeltwise_anode_effect.default import TREES
from smeltwise_anode_effect.trees import margins


@pytest.mark.parametrize(
    "changed", [{}, {"max_depth": 7}, {"gamma": 3.0, "tree_method": "exact"}, {"gamma": 1e9}]
)
@pytest.mark.parametrize("rows", [0, 1, 700])
def test_the_margins_are_those_of_xgboost_with_gaps_and_ties(changed, rows):
    random = np.random.default_rng(0)
    table = random.normal(size=(3000, 6)).round(1).astype(np.float32)
    labels = table[:, 0] * table[:, 1] + table[:, 2] + random.normal(size=3000) > 1.5
    table[random.random(table.shape) < 0.2] = np.nan
    settings = TREES | {"monotone_constraints": (0,) * 6, "colsample_bynode": 1} | changed
    booster = xgboost.train(settings, xgboost.DMatrix(table, labels), 20)
    expected = booster.inplace_predict(table, predict_type="margin")
    np.testing.assert_allclose(margins(booster, table[:rows]), expected[:rows], atol=2e-6)
