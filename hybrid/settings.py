"""Every setting, with its default. A config file overrides these by name."""

from dataclasses import dataclass, field
from typing import Any, Literal

GmmName = Literal["mono", "tri1", "tri2", "tri3"]


def within(default: Any, low: float, high: float = float("inf")) -> Any:
    """A default, and the range that a config file is held to."""
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Columns:
    """The headings of a spreadsheet's columns. Those left unset are found by their usual names."""

    audio: str = ""
    text: str = ""
    speaker: str = ""
    set: str = ""
    id: str = ""
    start: str = ""
    end: str = ""


@dataclass(frozen=True)
class CorpusOptions:
    language: str = ""
    """A code such as "es" or "en", by which numerals are read. "es" also pronounces by rule."""
    normalise: bool = True
    """False takes transcripts as typed: case, punctuation and numerals are left alone."""
    lexicon: str = ""
    """A file or a Kaldi `dict/` folder, from the corpus folder. Unset: found by its usual names."""
    lm: str = ""
    """An ARPA file, likewise."""
    alignments: str = ""
    """A Kaldi alignment folder, from which monophones start instead of flat."""
    channel: int | None = within(None, 1)
    """Of each recording. Unset: the mean of all."""
    columns: Columns = Columns()
    longest_seconds: float = within(30.0, 5)
    """A training utterance that lasts longer is cut up."""
    misfit_share: float = within(0.15, 0, 1)
    """The run stops if more of the training transcripts than this do not fit their audio."""
    held_out_share: float = within(0.1, 0.001, 0.45)
    """The share of speakers that a missing dev or test set takes from train."""
    note: str = ""
    """Printed under the results: what a reader must know about the corpus."""


@dataclass(frozen=True)
class FeatureOptions:
    sample_rate: int | None = within(None, 4000, 48000)
    """Audio is resampled to this. Unset: 16000 if most training audio reaches it, else 8000."""
    mel_bins: int = within(23, 8, 64)
    cepstra: int = within(13, 1, 64)
    low_hz: float = within(20.0, 0, 1000)
    high_hz: float = within(0.0, -1000, 24000)
    """Zero or less counts down from half the sample rate."""
    dither: float = within(1.0, 0, 1000)
    """Noise added, in steps of 16-bit audio, so that digital silence has a variance."""


@dataclass(frozen=True)
class LangOptions:
    lm_order: int = within(3, 1, 6)
    """Of the n-gram estimated when the corpus has no `lm.arpa`."""
    silence_probability: float = within(0.5, 0.001, 0.999)
    """Of a pause before the first word and after each word."""


@dataclass(frozen=True)
class BeamOptions:
    beam: float = within(14.0, 0.1)
    """Paths this far behind the best are dropped. Wider is slower and makes fewer search errors."""
    max_active: int = within(7000, 1, 1e9)
    """Caps the states kept per frame, and so the worst-case time."""


@dataclass(frozen=True)
class DecodeOptions(BeamOptions):
    lm_weights: tuple[float, ...] = within(
        (6.0, 8.0, 10.0, 12.0, 14.0, 17.0, 20.0, 24.0, 28.0), 0.1, 1000
    )
    word_penalties: tuple[float, ...] = within((-2.0, -1.0, 0.0, 1.0, 2.0), -1000, 1000)
    """Dev picks one of each. A positive penalty favours fewer words."""


@dataclass(frozen=True)
class TrainingOptions:
    speaker_share: float = within(0.05, 0.001, 1)
    """A speaker who holds more than this share of the speech is weighted down to it."""


@dataclass(frozen=True)
class GmmOptions(TrainingOptions):
    decode: bool = True
    """False trains the system only for its alignments."""
    passes: int = within(28, 1, 1000)
    """Of accumulating and updating. Mixtures grow during the first three quarters."""
    align_every: int = within(5, 1)
    leaves: int | None = within(None, 1)
    """At most this many tied triphone states, and never more than the data supports."""
    gaussians: int | None = within(None, 1)
    """At most this many in all. Unset: from the amount of speech."""
    leaf_frames: float = within(100.0, 1)
    """The fewest frames that a tied state may have."""
    leaf_speakers: float = within(4.0, 1)
    """The fewest speakers that it may have, so that it learns a sound rather than a voice."""
    variance_floor: float = within(0.01, 1e-6, 1)
    """As a share of the variance of all frames."""
    variance_prior: float = within(20.0, 0)
    """Draws a Gaussian's variance toward its state's, with the weight of this many frames."""


@dataclass(frozen=True)
class NetworkOptions(TrainingOptions):
    architecture: Literal["dnn", "cnn", "convnext"] = "dnn"
    align_from: GmmName | None = None
    """The GMM that lends its alignments, tree and graph. Unset: the last in `systems`."""
    mel_bins: int = within(40, 16, 64)
    layers: int = within(3, 1, 64)
    """Hidden layers after the input layer."""
    width: int = within(256, 8, 8192)
    dropout: float = within(0.0, 0, 0.9)
    epochs: int = within(26, 1)
    learning_rate: float = within(0.005, 1e-7, 1)
    """The peak of the one-cycle schedule."""
    augment: bool = True
    """Draws new words, voices, rooms, noise and masks in every epoch."""

    @property
    def streams(self) -> bool:
        """True if it takes fbank as it comes, rather than normalised over the utterance."""
        return self.architecture == "convnext"


@dataclass(frozen=True)
class FinetuneOptions(TrainingOptions):
    epochs: int = within(4, 1)
    learning_rate: float = within(0.0003, 1e-7, 1)
    """Higher fits the new corpus more closely, and forgets more of the old."""
    augment: bool = True


@dataclass(frozen=True)
class ReportOptions:
    cer: bool = False
    """Adds character error rates to the results."""
    per: bool = False
    """Adds phone error rates: those of the words' pronunciations."""
    private: bool = False
    """Leaves audio, transcripts and the names of speakers out of `report.html`."""


@dataclass(frozen=True)
class Config:
    seed: int = within(0, 0)
    systems: tuple[Literal[GmmName, "dnn", "cnn"], ...] | None = None
    """The systems to train. Unset: all. Each GMM starts from the alignments of the one before."""
    corpus: CorpusOptions = CorpusOptions()
    features: FeatureOptions = FeatureOptions()
    lang: LangOptions = LangOptions()
    decode: DecodeOptions = DecodeOptions()
    report: ReportOptions = ReportOptions()
    mono: GmmOptions = GmmOptions(passes=20, align_every=2, gaussians=1000)
    tri1: GmmOptions = GmmOptions()
    tri2: GmmOptions = GmmOptions()
    tri3: GmmOptions = GmmOptions()
    dnn: NetworkOptions = NetworkOptions(width=320, epochs=10)
    cnn: NetworkOptions = NetworkOptions(architecture="cnn")
    finetuned: FinetuneOptions = FinetuneOptions()
