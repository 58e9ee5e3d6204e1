import re
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

from smeltwise.testing import Rehearsal, check_advisor, make_batch, train_on
from smeltwise_voltage.advisor import Voltage
from support.hinge_line import PROPERTIES, HingeLine

DAY = 86400
LIMITS = {
    "voltage_setpoint": {"min": 3.7, "max": 4.4, "max_step": 0.02, "max_drift": 0.1, "min_interval": "12h"}
}
CALM = {
    "voltage_setpoint": 4.1,
    "mean_voltage": 4.12,
    "noise": 15,
    "metal_tapped": 2285,
    "bath_temperature": 958,
    "pot_age": 900,
    "ae_count": 0,
}
LOWERED = {"voltage_setpoint": [4.12, 4.1, 4.1, 4.1]}


def ask(voltage, **changes):
    """The outputs for one pot that is calm but for `changes`, each a number or the latest days."""
    pot = {name: value for name, value in (CALM | changes).items() if value is not None}
    pot.setdefault("setpoint_now", np.ravel(pot.get("voltage_setpoint", np.nan))[-1])
    return voltage.advise(make_batch(voltage, PROPERTIES, **{name: [value] for name, value in pot.items()}))


def advice(voltage, **changes):
    said = ask(voltage, **changes)["voltage_setpoint"]
    return said.value[0], said.reason[0], said.gain[0]


def interval(reason):
    return [int(end) for end in re.search(r"90 % interval (-?\d+) to (-?\d+)", reason).groups()]


def test_a_calm_pot_is_lowered_a_step_with_its_reason_and_only_a_range(voltage):
    value, reason, gain = advice(voltage)
    assert value == pytest.approx(4.08)
    assert "Noise over 3 days is 15 mV" in reason and "not yet known whether this step saves" in reason
    low, high = interval(reason)
    assert np.isnan(gain) and low < 0 < high <= 32  # 32 kWh/t is 10 mV at no cost in efficiency


@pytest.mark.parametrize(
    "trouble",
    [
        {"noise": 40},
        {"noise": [9, 15, 15, 15]},
        {"noise": None},
        {"noise": [15, 0]},
        {"mean_voltage": [4.12, np.nan], "noise": [15, np.nan]},
        {"bath_temperature": [958, 945, 945, 945]},
        {"metal_tapped": 2100},
        {"ae_count": [0, 1, 1]},
        {"pot_age": 40},
        {"pot_age": None, "operating_state": [1] + [0] * 30},
        {"voltage_setpoint": [4.12, 4.1, 4.1]},
        {"voltage_setpoint": [4.08] + [4.1] * 5},
        {"setpoint_now": 4.09},
        {"setpoint_now": np.nan},
    ],
    ids=[
        *("noisy", "noisier than it was", "noise unknown", "noise stuck at 0", "no report yesterday", "cold"),
        *("poor", "anode effects", "young", "just started", "answer awaited", "just raised", "changed today"),
        "setpoint unknown",
    ],
)
def test_it_is_not_lowered_when(voltage, trouble):
    assert not advice(voltage, **trouble)[0] < 4.1


def among_others(voltage, others, **changes):
    """The advice for the first of seven pots. All are calm but for `others`, and the first has `changes` too."""
    pots = [CALM | others | changes, *[CALM | others] * 6]
    windows = {name: [pot[name] for pot in pots] for name in CALM}
    everyone = Voltage(Voltage.Settings(trial_share=1), voltage.model)
    said = everyone.advise(make_batch(voltage, PROPERTIES, setpoint_now=4.1, **windows))["voltage_setpoint"]
    return said.value[0], said.reason[0]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"noise": [15, 11, 11, 23]}, "23 mV yesterday"),
        ({"bath_temperature": [966, 958]}, "cold, at 958 °C (line: 966 °C)"),
        ({"bath_temperature": [960, 965, 965, 965]}, "is cold"),
        ({"bath_temperature": np.nan}, "no good bath temperature"),
        (LOWERED | {"noise": [15, 30, 30, 30], "bath_temperature": [966, 981]}, "hot"),
        ({"noise": 34, "metal_tapped": 2170, "bath_temperature": [966, 981]}, "hot"),
    ],
    ids=[
        "loud yesterday",
        "colder than the rest",
        "cold for weeks",
        "unread",
        "hot since a step",
        "hot and noisy",
    ],
)
def test_a_guard_holds_the_pot_and_says_why(voltage, changes, words):
    warm_line = {"bath_temperature": 966}
    assert among_others(voltage, warm_line)[0] < 4.1
    value, reason = among_others(voltage, warm_line, **changes)
    assert np.isnan(value) and words in reason


def test_noise_that_returns_after_a_quiet_spell_is_not_blamed_on_the_step(voltage):
    assert not advice(voltage, **LOWERED, noise=[15, *[9] * 7, 15, 15, 15])[0] > 4.1


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({"noise": [15, 30, 30, 30]}, "noise has risen by 100 %"),
        ({"bath_temperature": [958, 945, 945, 945]}, "cold"),
        ({"ae_count": [0, 1, 2]}, "3 anode effects"),
    ],
)
def test_a_step_that_was_answered_badly_is_taken_back(voltage, answer, words):
    value, reason, _ = advice(voltage, **LOWERED, **answer)
    assert value == pytest.approx(4.12)
    assert words in reason


def test_a_step_that_was_answered_well_is_followed_by_another(voltage):
    assert advice(voltage, **LOWERED)[0] == pytest.approx(4.08)


def test_a_noisy_and_wasteful_pot_is_poor_and_is_raised(voltage):
    said = ask(voltage, noise=34, metal_tapped=2170)
    assert said["cell_state"].value[0] == 3
    assert said["voltage_setpoint"].value[0] == pytest.approx(4.12)
    assert said["voltage_setpoint"].gain[0] > 0


def test_below_the_setpoints_seen_in_training_it_takes_half_a_step(voltage):
    assert advice(voltage, voltage_setpoint=3.9, mean_voltage=3.92)[0] == pytest.approx(3.89)


def test_voltage_noise_and_setpoint_are_enough():
    columns = ["time", "asset", "mean_voltage", "noise", "voltage_setpoint"]
    voltage = train_on(Voltage, HingeLine(pots=6).reports(14)[columns])
    said = ask(voltage, metal_tapped=None, bath_temperature=None, pot_age=None, ae_count=None)
    assert said["voltage_setpoint"].value[0] < 4.1
    assert said["cell_state"].value[0] in (1, 2)
    assert "metal_tapped" in said["cell_state_index"].reason[0]


@pytest.mark.parametrize("method", ["default", "paper"])
def test_it_keeps_the_rules_for_advisors(method):
    advisor = Voltage(Voltage.Settings(method=method))
    assert check_advisor(advisor, HingeLine(pots=5).reports(20), properties=PROPERTIES) is None


def energy(line):
    """The next day's kWh/kg, which is free of the scatter of tapping."""
    _, kwh, kilograms = deepcopy(line).step()
    return kwh.sum() / kilograms.sum()


def test_in_closed_loop_it_finds_most_of_the_saving_on_a_line_with_other_equations(voltage):
    line, idle, oracle = (HingeLine(pots=16, seed=1) for _ in range(3))
    with Rehearsal(voltage, line.assets, "2026-01-30T23:00", LIMITS, PROPERTIES) as rehearsal:
        rehearsal.add(line.reports(30))
        for _ in range(30):
            rehearsal.run_until(1767225600 + line.day * DAY + 60)
            for write in rehearsal.accept_all():
                line.setpoints[line.assets.index(write.asset)] = write.value
            rehearsal.add(line.reports(1))
    oracle.setpoints = np.clip(oracle.best_setpoints, oracle.setpoints - 0.1, oracle.setpoints + 0.1)
    idle.reports(60), oracle.reports(60)
    before = energy(idle)
    assert before - energy(line) > 0.7 * (before - energy(oracle))


def on_a_line(voltage, days, **more):
    """The advice after these reports, from a line whose setpoints all stand where they were last."""
    days = days.pivot(index="asset", columns="time")
    windows = {name: days[name].to_numpy() for name in CALM} | more
    everyone = Voltage(Voltage.Settings(trial_share=1), voltage.model)
    batch = make_batch(voltage, PROPERTIES, setpoint_now=windows["voltage_setpoint"][:, -1], **windows)
    return everyone.advise(batch)["voltage_setpoint"]


def test_a_change_of_the_whole_line_is_not_taken_for_the_answer_to_its_steps(voltage):
    def gains(noise, efficiency):
        line, days = HingeLine(seed=3, margin=0.15), []
        for pots in np.array_split(np.arange(30), 3):
            days.append(line.reports(12))
            line.setpoints[pots] -= 0.04
        days.append(line.reports(12))
        line.calm_noise *= noise
        line.efficiency += efficiency
        reasons = on_a_line(voltage, pd.concat([*days, line.reports(42)])).reason
        return np.median([interval(reason) for reason in reasons if reason.startswith("Lower")], axis=0)

    assert gains(1.15, -0.015) == pytest.approx(gains(1, 0), abs=3)


def test_a_bath_that_has_cooled_makes_a_step_down_worth_less(voltage):
    days = HingeLine(pots=12, margin=0.1, scatter=0.05).reports(90)
    bath = 958 + 3 * np.sin(np.arange(90) / 9 + np.arange(12)[:, None])
    baths = (np.r_[[np.r_[[960] * 84, [now] * 6]], bath[1:]] for now in (956, 960, 964))
    cool, usual, warm = (interval(on_a_line(voltage, days, bath_temperature=b).reason[0])[0] for b in baths)
    assert cool < usual - 3 and warm == pytest.approx(usual, abs=1)


@pytest.mark.parametrize("margin", [0.15, 0])
def test_a_step_down_has_an_expected_saving_only_once_a_trial_has_shown_slack(voltage, margin):
    line, steps = HingeLine(margin=margin), []
    with Rehearsal(voltage, line.assets, "2026-01-30T23:00", LIMITS, PROPERTIES) as rehearsal:
        rehearsal.add(line.reports(30))
        for day in range(20):
            rehearsal.run_until(1767225600 + line.day * DAY + 60)
            steps += [
                (day, each.gain, each.reason) for each in rehearsal.pending if each.value < each.current
            ]
            for write in rehearsal.accept_all():
                line.setpoints[line.assets.index(write.asset)] = write.value
            rehearsal.add(line.reports(1))
    stated = [step for step in steps if step[1] is not None]
    assert steps and bool(stated) == (margin > 0)
    for day, gain, reason in stated:
        assert day >= 6 and 0 < gain < 63 and "Expected saving" in reason


def test_on_a_line_at_its_best_a_few_pots_are_tried_and_then_it_stops(voltage):
    (line, idle), lowered, lost = (HingeLine(pots=30, seed=2, margin=0, bend=8) for _ in range(2)), [], []
    idle.reports(30)
    with Rehearsal(voltage, line.assets, "2026-01-30T23:00", LIMITS, PROPERTIES) as rehearsal:
        rehearsal.add(line.reports(30))
        for _ in range(42):
            rehearsal.run_until(1767225600 + line.day * DAY + 60)
            for write in rehearsal.accept_all():
                line.setpoints[line.assets.index(write.asset)] = write.value
            lowered.append((line.setpoints < line.first_setpoints - 0.001).sum())
            lost.append(1000 * (energy(line) - energy(idle)))
            idle.step()
            rehearsal.add(line.reports(1))
    assert lowered[0] == max(lowered[:6]) == 10
    assert max(lowered[-4:]) <= 2
    assert sum(lost) + (120 - 42) * np.mean(lost[-7:]) < 5 * 120  # kWh/t over 120 days, if it goes on so
