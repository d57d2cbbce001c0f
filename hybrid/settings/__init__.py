"""Every setting, with its default. A config file overrides these by name.

Those of networks are in `networks.py`.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from hybrid.settings.common import GmmName as GmmName
from hybrid.settings.common import TrainingOptions, within
from hybrid.settings.networks import LDA_DIM as LDA_DIM
from hybrid.settings.networks import NETWORKS as NETWORKS
from hybrid.settings.networks import AdaptOptions as AdaptOptions
from hybrid.settings.networks import Architecture as Architecture
from hybrid.settings.networks import FinetuneOptions
from hybrid.settings.networks import Loss as Loss
from hybrid.settings.networks import NetworkOptions as NetworkOptions
from hybrid.settings.networks import Pretraining as Pretraining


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
    train_share: float = within(1.0, 0.001, 1)
    """Trains on this share of train, by speaker. The language model still has all its text."""
    fold: tuple[int, ...] = within((), 1)
    """`[2, 5]` tests on the second of five parts of train's speakers, and trains on the rest."""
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
    learn_probabilities: bool = False
    """For decoding, alignments tell those of each pronunciation, and of a pause after each word."""
    split_homophones: bool = False
    """Gives common homophones phones of their own, for a language model that cannot choose."""


@dataclass(frozen=True)
class BeamOptions:
    beam: float = within(14.0, 0.1)
    """Paths this far behind the best are dropped. Wider is slower and makes fewer search errors."""
    max_active: int = within(7000, 1, 1e9)
    """Caps the states kept per frame, and so the worst-case time."""


@dataclass(frozen=True)
class DecodeOptions(BeamOptions):
    lm_weights: tuple[float, ...] = within(
        (6.0, 7.0, 8.5, 10.0, 12.0, 14.0, 17.0, 20.0, 24.0, 28.0, 34.0, 40.0), 0.1, 1000
    )
    word_penalties: tuple[float, ...] = within(
        (-4.0, -3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0, 4.0), -1000, 1000
    )
    """Dev picks one of each. A positive penalty favours fewer words."""
    lattice_beam: float = within(6.0, 0.1, 100)
    """Sentences this far behind the best stay in the lattice. Wider lowers the oracle WER."""
    mbr: bool = True
    """Picks the words with the fewest expected errors, rather than the likeliest sentence."""


@dataclass(frozen=True)
class GmmOptions(TrainingOptions):
    decode: bool = True
    """False trains the system only for its alignments."""
    passes: int = within(28, 1, 1000)
    """Of accumulating and updating. Mixtures grow during the first three quarters."""
    align_every: int = within(5, 1)
    whole_passes: int = within(3, 1, 1000)
    """On over 75 minutes of speech, only this many last passes see it all. Others see samples."""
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
class CombinationOptions:
    """A system made from the lattices of others, with no new decoding."""

    of: tuple[str, ...] = ()
    lm: str = ""
    """An ARPA file, from the corpus folder, that takes the place of the graph's n-gram."""
    neural_lm: str = ""
    """What `hybrid lm neural` made, likewise. It scores the best sentences, beside the n-gram."""


@dataclass(frozen=True)
class ExperimentOptions:
    """Further runs, for each value of each swept setting, each seed and each fold."""

    sweep: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    """Such as `cnn.layers = [2, 4, 8]`. Each setting is varied by itself."""
    seeds: tuple[int, ...] = within((), 0)
    folds: int | None = within(None, 2, 1000)
    """Cross-validation: each of this many parts of train's speakers takes the place of test."""


@dataclass(frozen=True)
class ReportOptions:
    cer: bool = False
    """Adds character error rates to the results."""
    per: bool = False
    """Adds phone error rates: those of a decode with a phone bigram in place of the words."""
    private: bool = False
    """Leaves audio, transcripts and the names of speakers out of `report.html`."""


@dataclass(frozen=True)
class ClusterOptions:
    """Workers that each stage starts for itself, as jobs of a batch system."""

    system: Literal["slurm", "sge"] | None = None
    jobs: int = within(4, 1, 10_000)
    cores: int = within(4, 1, 1024)
    """Of each job, which is one process with this many threads."""
    gigabytes: int = within(8, 1, 100_000)
    """Of each job, on Slurm. SGE's name for memory differs by site, so it takes a directive."""
    hours: float = within(4.0, 0.1, 10_000)
    queue: str = ""
    account: str = ""
    environment: str = "smp"
    """SGE's parallel environment for cores on one machine."""
    directives: tuple[str, ...] = ()
    """Further options of sbatch or qsub, such as "--qos=long"."""
    interface: str = ""
    """The network on which the machines reach each other, such as "ib0"."""
    wait_minutes: float = within(60.0, 0.01)
    """A stage stops after this long without any worker."""


@dataclass(frozen=True)
class Config:
    seed: int = within(0, 0)
    systems: tuple[str, ...] | None = None
    """Those to train. Unset: all. Each GMM starts from the alignments of the one before."""
    corpus: CorpusOptions = CorpusOptions()
    features: FeatureOptions = FeatureOptions()
    lang: LangOptions = LangOptions()
    decode: DecodeOptions = DecodeOptions()
    report: ReportOptions = ReportOptions()
    mono: GmmOptions = GmmOptions(passes=20, align_every=2, whole_passes=1, gaussians=1000)
    tri1: GmmOptions = GmmOptions()
    tri2: GmmOptions = GmmOptions()
    tri3: GmmOptions = GmmOptions(whole_passes=10)
    networks: dict[str, NetworkOptions] = field(default_factory=lambda: dict(NETWORKS))
    """By name. In a config, each is a section of its own."""
    combinations: dict[str, CombinationOptions] = field(default_factory=dict)
    """Likewise: any section with `of`."""
    finetuned: FinetuneOptions = field(default_factory=FinetuneOptions)
    adapt: AdaptOptions = field(default_factory=AdaptOptions)
    experiment: ExperimentOptions = ExperimentOptions()
    cluster: ClusterOptions = ClusterOptions()
