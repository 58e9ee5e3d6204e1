"""`[reports.line]`: when a pot is settling, and the exception rules. The defaults are assumed."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from smeltwise import Settings


class Test(Settings):
    """True if the pot's last `figure` passes any of `own`, `line` and `limit`, on its `side`."""

    figure: str
    side: Literal["high", "low"]
    own: float | None = Field(None, gt=0)  # away from its own past, more than the line has moved
    line: float | None = Field(None, gt=0)  # away from the line's median
    limit: float | None = None  # the figure itself
    percent: bool = False  # `own` and `line` are in % of what they compare with

    @model_validator(mode="after")
    def _has_a_threshold(self) -> Self:
        if (self.own, self.line, self.limit) == (None, None, None):
            raise ValueError("give at least one of `own`, `line` and `limit`")
        return self


class Rule(Test):
    also: Test | None = None  # must be true as well
    hint: str = Field("", max_length=200)  # what to look for
    enabled: bool = True


def _rule(figure: str, side: str, hint: str, **thresholds: Any) -> dict[str, Any]:
    return {"figure": figure, "side": side, "hint": hint, **thresholds}


# In order of urgency.
RULES = {
    "anode_spike": _rule("anode_rise", "high", "Pull that anode and look for a spike.", limit=10),
    "cold": _rule("bath_temperature", "low", "Check the cover, the AlF3 and the setpoint.", own=10, line=18),
    "hot": _rule("bath_temperature", "high", "Check the anodes and the AlF3.", own=12, line=20),
    "anode_effects": _rule("ae_count", "high", "Check the feeders and breakers.", line=1.5),
    "noisy": _rule("noise", "high", "Look for a spike, or sludge.", own=90, line=150, percent=True),
    "noisy_and_warm": _rule(
        "noise", "high", "Look for an anode spike.", own=40, percent=True,
        also={"figure": "bath_temperature", "side": "high", "own": 4},
    ),
    "over_setpoint": _rule("over_setpoint", "high", "See what the controller is adding.", own=70, line=120),
    "low_bath": _rule("bath_level", "low", "Add bath.", own=4.5, line=6),
    "high_bath": _rule("bath_level", "high", "Tap bath.", own=4.5, line=6),
    "low_metal": _rule("metal_level", "low", "Check the tapping order.", own=4.5),
    "high_metal": _rule("metal_level", "high", "Check the tapping order.", own=4.5),
    "low_ratio": _rule("molecular_ratio", "low", "Check the AlF3 feed.", line=0.3),
    "high_ratio": _rule("molecular_ratio", "high", "Check the AlF3 feed.", line=0.3),
    "low_efficiency": _rule("corrected_efficiency", "low", "Check the taps and the anodes.", line=6),
}  # fmt: skip


class LineSettings(Settings):
    settling_days: int = Field(90, ge=0, le=365)
    past_days: int = Field(30, ge=7, le=120)
    rules: dict[str, Rule] = Field(default_factory=dict, validate_default=True)

    @field_validator("rules", mode="before")
    @classmethod
    def _over_the_defaults(cls, given: Any) -> Any:
        """A plant gives only the keys that it changes."""
        if not isinstance(given, dict):
            return given
        return RULES | {
            name: RULES.get(name, {}) | rule if isinstance(rule, dict) else rule
            for name, rule in given.items()
        }
