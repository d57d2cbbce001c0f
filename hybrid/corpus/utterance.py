"""What every layout of corpus is read into."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Clip:
    """A stretch of an audio file."""

    file: str = ""
    """An absolute path, or empty if the corpus has no audio for the transcript."""
    start: float = 0.0
    end: float | None = None
    """In seconds. None is the end of the file."""
    channel: int | None = None
    """From 1. None is the mean of all."""


@dataclass(frozen=True)
class Utterance:
    id: str
    speaker: str
    recording: str
    """The name of its audio file, which other utterances may share. No name holds a space."""
    clip: Clip
    text: str
    where: str = field(default="", compare=False)
    """The file and line of the transcript."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Utterance":
        fields: dict[str, Any] = stored | {"clip": Clip(**stored["clip"])}
        return cls(**fields)

    def to_json(self) -> dict[str, Any]:
        """As `asdict`, which is many times slower."""
        return vars(self) | {"clip": dict(vars(self.clip))}


Sets = dict[str, list[Utterance]]
"""By name. The utterances of each are ordered by speaker, and then by id."""


def in_order(utterances: list[Utterance]) -> list[Utterance]:
    return sorted(utterances, key=lambda utterance: (utterance.speaker, utterance.id))


def speaker_numbers(utterances: list[Utterance]) -> list[int]:
    """The speaker of each utterance, counted from 0."""
    numbers: dict[str, int] = {}
    return [numbers.setdefault(utterance.speaker, len(numbers)) for utterance in utterances]
