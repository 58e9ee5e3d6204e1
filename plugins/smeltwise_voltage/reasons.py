"""Each pot's advice, or the lack of any, in the operator's words."""

import numpy as np

from smeltwise_voltage.condition import STATE_NAMES, Condition
from smeltwise_voltage.line import Line
from smeltwise_voltage.settings import VoltageSettings
from smeltwise_voltage.steps import SAME, Plan, Why

_PLAIN = {
    Why.NO_SETPOINT: "No advice: the setpoint is not known. A setpoint in µΩ also needs the line current.",
    Why.NO_NOISE: "No advice: yesterday's noise or voltage is missing, or the pot was started only recently.",
    Why.NO_TEMPERATURE: "Not lowered: the pot has had no good bath temperature reading for a week.",
    Why.NO_GAIN: "No change: no step down or up is expected to save enough energy.",
    Why.ON_TRIAL: "Not lowered further: the trial has not yet shown that a lower setpoint saves energy.",
    Why.TRIAL_FULL: "Not lowered today: other pots are trying a lower setpoint first.",
}
WORTH_A_WORD = 0.005  # V of headroom lost to a colder bath


def explain(plan: Plan, line: Line, condition: Condition, settings: VoltageSettings) -> list[str]:
    seen, last, held = line.vitals, plan.last, plan.guards
    hottest = np.fmax(seen.temperature, seen.last_temperature)
    coldest = np.fmin.reduce([seen.temperature, seen.last_temperature, seen.long_temperature])
    line_noise, line_bath = _beside(held.line_noise, "{:.0f} mV"), _beside(held.line_temperature, "{:.0f} °C")
    line_efficiency = _beside(100 * held.line_efficiency, "{:.1f} %")

    def figures(row: int, noise: np.ndarray, days: int) -> str:
        words = f"Noise over {days} days is {noise[row]:.0f} mV{line_noise}."
        if seen.efficiency[row] > 0:
            words += f" Current efficiency is {100 * seen.efficiency[row]:.1f} %{line_efficiency}."
        return words

    def too_low(row: int) -> str:
        colder = " The bath is colder than usual for this pot." * bool(
            line.record.cooling[row] > WORTH_A_WORD
        )
        return figures(row, seen.week_noise, 7) + colder

    def effects(row: int) -> str:
        return f"the pot has had {seen.anode_effects[row]:.0f} anode effects in three days"

    def bad_answer(row: int) -> str:
        if plan.louder[row]:
            return f"its noise has risen by {100 * (last.louder[row] - 1):.0f} %"
        if condition.cold[row]:
            return f"its bath is cold, at {seen.temperature[row]:.0f} °C"
        return effects(row)

    def loud(row: int) -> str:
        noise, when = max((seen.last_noise[row], "yesterday"), (seen.noise[row], "over the last three days"))
        own = f" This pot usually has {seen.own_noise[row]:.0f} mV." if seen.own_noise[row] > 0 else ""
        return f"Not lowered: noise was high, {noise:.0f} mV {when}{line_noise}.{own}"

    def calm(row: int) -> str:
        since = "since the last step down" if last.size[row] < 0 else "at this setpoint"
        return (
            f"the pot is in {STATE_NAMES[int(condition.state[row])]} state, after {last.days[row]} days {since}."
            f" {figures(row, seen.noise, 3)}"
        )

    def words(row: int, why: int) -> str:
        match why:
            case Why.LOWER:
                return f"Lower: {calm(row)}"
            case Why.TRIAL:
                return f"Lower, as a trial: {calm(row)}"
            case Why.YOUNG:
                age, needed = seen.age[row], settings.young_days
                return f"No advice: the pot is {age:.0f} days old. Advice starts at {needed:.0f} days."
            case Why.HOT:
                return f"Not raised: the bath is hot, at {hottest[row]:.0f} °C{line_bath}."
            case Why.COLD:
                return f"Not lowered: the bath is cold, at {coldest[row]:.0f} °C{line_bath}."
            case Why.LOUD:
                return loud(row)
            case Why.EFFECTS:
                return f"Not lowered: {effects(row)}."
            case Why.POOR:
                return f"Not lowered: the pot is in poor state. {figures(row, seen.week_noise, 7)}"
            case Why.WAITING | Why.RESTING:
                days = settings.wait_days if why == Why.WAITING else settings.rest_days
                return f"Waiting: the next step needs {days} days at this setpoint. The pot has had {last.days[row]}."
            case Why.BACK:
                return f"Step back up: since the step down of {-1000 * last.size[row]:.0f} mV, {bad_answer(row)}."
            case Why.RAISE if line.moved[row] < -SAME:
                return (
                    "Step back up: at the lower setpoint, the lost metal probably costs more energy than the lower"
                    f" voltage saves. {too_low(row)}"
                )
        return (
            "Raise: the anode-cathode distance is probably too small, so the pot loses metal."
            f" {too_low(row)} Check for a faulty anode first."
        )

    texts = [_PLAIN.get(why) or words(row, why) for row, why in enumerate(plan.why.tolist())]
    # For each 10 mV, as the limits may cut the step.
    rows, follow = np.flatnonzero(np.isfinite(plan.step)), ""
    gains = np.column_stack([plan.gain, plan.gain_range])[rows] * 0.01 / np.abs(plan.step[rows, None])
    if line.follow.pots and line.follow.share < 0.85:
        follow = (
            f" On this line, 10 mV of setpoint change the voltage by about {10 * line.follow.share:.0f} mV."
        )
    for row, (gain, low, high) in zip(rows.tolist(), gains.tolist(), strict=True):
        interval = f"90 % interval {low:z.0f} to {high:z.0f}"
        if np.isnan(gain):
            texts[row] += (
                f" It is not yet known whether this step saves energy ({interval} kWh/t saved per 10 mV)."
            )
        else:
            texts[row] += f" Expected saving: {gain:z.0f} kWh/t per 10 mV ({interval})."
        texts[row] += follow
    return texts


def _beside(line: float, form: str) -> str:
    return f" (line: {form.format(line)})" if np.isfinite(line) else ""
