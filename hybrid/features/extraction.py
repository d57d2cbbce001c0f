"""From audio files to features."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np

from hybrid.arrays import Floats
from hybrid.audio import read_audio, resample
from hybrid.console import warn
from hybrid.features.spectral import fbank, log_energy, mfcc
from hybrid.settings import FeatureOptions


@cache
def _mention_upsampling(rate: int, new_rate: int) -> None:
    warn(f"{rate} Hz audio is up-sampled to the model's {new_rate} Hz; its upper band is empty")


def _compressed(frames: Floats) -> Floats:
    import kaldi_native_io as kaldi

    with TemporaryDirectory() as folder:
        with kaldi.CompressedMatrixWriter(f"ark:{folder}/one.ark") as writer:
            writer.write("a", frames, kaldi.CompressionMethod.kAutomaticMethod)
        return kaldi.FloatMatrix.read(f"{folder}/one.ark:{len('a ')}").numpy().copy()


@dataclass(frozen=True)
class Extractor:
    kind: Literal["mfcc", "fbank"]
    options: FeatureOptions
    energy_floor: float | None = None
    """If set, log energy takes the place of the first cepstrum, as it does by default in Kaldi."""
    compressed: bool = False
    """Rounds each utterance as Kaldi's steps/make_mfcc.sh does in storing it."""
    extra_bands: int = 0
    """If any, fbank of this many bands comes before the cepstra, for a network that takes both."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Extractor":
        fields: dict[str, Any] = stored | {"options": FeatureOptions(**stored["options"])}
        return cls(**fields)

    def compute(self, samples: Floats) -> Floats:
        frames = (mfcc if self.kind == "mfcc" else fbank)(samples, self.options)
        if self.energy_floor is not None:
            frames[:, 0] = log_energy(samples, self.options, self.energy_floor)
        if self.extra_bands:
            bands = fbank(samples, replace(self.options, mel_bins=self.extra_bands))
            frames = np.hstack([bands, frames])
        return _compressed(frames) if self.compressed and len(frames) else frames

    def of_samples(self, samples: Floats, rate: int) -> Floats:
        wanted = self.options.sample_rate
        assert wanted is not None
        if rate < wanted:
            _mention_upsampling(rate, wanted)
        return self.compute(resample(samples, rate, wanted))

    def read(self, audio: Path) -> Floats:
        return self.of_samples(*read_audio(audio))
