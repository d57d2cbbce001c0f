"""From audio files to features."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from hybrid.arrays import Floats
from hybrid.console import warn
from hybrid.features.spectral import fbank, mfcc
from hybrid.settings import FeatureOptions

STEADY_NEPERS = 0.7
"""3 dB."""


@cache
def _mention_upsampling(rate: int, new_rate: int) -> None:
    warn(f"{rate} Hz audio is up-sampled to the model's {new_rate} Hz; its upper band is empty")


@dataclass(frozen=True)
class Extractor:
    kind: Literal["mfcc", "fbank"]
    options: FeatureOptions

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Extractor":
        return cls(stored["kind"], FeatureOptions(**stored["options"]))

    def compute(self, samples: Floats) -> Floats:
        return (mfcc if self.kind == "mfcc" else fbank)(samples, self.options)

    def is_steady(self, frames: Floats) -> bool:
        """True of silence and of constant noise, which normalisation would make loud."""
        bins = self.options.mel_bins
        log_energy = frames[:, 0] / bins**0.5 if self.kind == "mfcc" else frames.mean(axis=1)
        tenths = log_energy[: len(frames) // 10 * 10].reshape(-1, 10).mean(axis=1)
        return not len(tenths) or float(tenths.max() - tenths.min()) < STEADY_NEPERS

    def read(self, audio: Path, channel: int | None = None) -> Floats:
        from hybrid.audio import read_audio, resample

        (samples, rate), wanted = read_audio(audio, channel), self.options.sample_rate
        assert wanted is not None
        if rate < wanted:
            _mention_upsampling(rate, wanted)
        return self.compute(resample(samples, rate, wanted))
