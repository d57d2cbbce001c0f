"""What the settings of GMMs and of networks are both built on."""

from dataclasses import dataclass, field
from typing import Any, Literal

GmmName = Literal["mono", "tri1", "tri2", "tri3"]


def within(default: Any, low: float, high: float = float("inf")) -> Any:
    """A default, and the range that a config file is held to."""
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class TrainingOptions:
    speaker_share: float = within(0.05, 0.001, 1)
    """A speaker who holds more than this share of the speech is weighted down to it."""
