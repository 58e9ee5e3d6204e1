import numpy as np
import pytest

from smeltwise import Rows
from smeltwise_cf4.pots import (
    ERROR,
    POT_DAYS,
    POTS,
    PotFactors,
    campaign_notes,
    to_measure,
    total_in_words,
    total_spread,
    trusted,
)


def test_a_measured_pot_gets_a_factor_that_fades():
    rows = Rows(["101", "102"], [0, 0])
    factors = PotFactors.of(rows, np.array([30.0, 10.0]), np.ones(2), np.full(2, 1440))
    now, later = (Rows(["101", "102", "103"], [days * 86400] * 3) for days in (0, 300))
    assert factors.at(now.assets, now.time) == pytest.approx([50 / 40, 30 / 40, 1])
    assert factors.at(later.assets, later.time) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("count", [6, 30])
def test_the_interval_holds_the_total_nine_times_in_ten(count):
    random, held = np.random.default_rng(0), []
    rows = Rows(np.arange(count).astype(str), np.zeros(count, int))
    for _ in range(500):
        said = random.lognormal(0, 0.7, 360)
        true = said * random.lognormal(0, 0.7, 360)
        notes = campaign_notes(rows, true[:count], said[:count], np.full(count, 2880))
        miss = true[:count].sum() / said[:count].sum() * said.sum() / true.sum()
        held.append(abs(np.log(miss)) <= np.log(total_spread(notes, 360, 30 * 360)))
    assert 0.85 < np.mean(held) < 0.96


def test_a_small_campaign_is_said_not_to_support_a_total():
    assert "at least 4 pots" in total_in_words({POTS: 3}, 360)
    assert "too small" in total_in_words({POTS: 4, POT_DAYS: 8, ERROR: 22}, 360)
    assert total_in_words({POTS: 40, POT_DAYS: 80, ERROR: 10}, 360) == "-16 to +19 %"


def test_a_model_of_the_first_release_gives_no_interval():
    stored = {POTS: 40, "episodes learnt from": 200, ERROR: 10}
    assert total_in_words(stored, 360) == "unknown; a model from version 0.1.0 gives none, so train a new one"
    assert ERROR not in trusted(stored)


def test_the_next_pots_are_new_ones_of_every_kind():
    estimated = {str(100 + pot): float(pot) for pot in range(40)} | {"140": 900.0}
    chosen = to_measure(estimated, {"139", "138"}, 8)
    assert len(set(chosen)) == 8 and chosen[0] == "140" and min(chosen) < "125"
    assert not {"139", "138"} & set(chosen)
