"""Every setting, with its default. A config file overrides these by name."""

from dataclasses import dataclass, field
from typing import Any, Literal

GmmName = Literal["mono", "tri1", "tri2", "tri3"]
Architecture = Literal[
    "dnn", "cnn", "tdnn", "convnext", "mlp", "highway", "frequency_cnn", "recurrent", "transformer"
]
Loss = Literal["cross_entropy", "mmi", "ctc", "transducer", "classifier"]
Pretraining = Literal["discriminative", "dbn", "hybrid", "autoencoder", "sparse_autoencoder"]
LDA_DIM = 40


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
class NetworkOptions(TrainingOptions):
    """A section of any name defines a network, if it has an `architecture` or is `like` another."""

    architecture: Architecture = "dnn"
    """A module of `nnet/architectures`."""
    loss: Loss = "cross_entropy"
    """The first two make a hybrid, from a GMM's alignments. The others need only transcripts."""
    denominator: Literal["transcripts", "lm"] = "transcripts"
    """Whose phone sequences MMI learns to tell apart. "lm" teaches it what a weak LM lacks."""
    align_from: GmmName | None = None
    """The GMM that lends its alignments, tree and graph. Unset: the last in `systems`."""
    features: Literal["fbank", "fmllr", "both"] = "fbank"
    """fMLLR features are tri3's, so such a network is adapted, and decodes after tri3's passes."""
    mel_bins: int = within(40, 16, 64)
    energy: bool = False
    """Adds the log energy of each frame to its fbank."""
    normalise: Literal["utterance", "speaker"] | None = None
    """Over what each band is normalised. A speaker's mean is better for very short utterances.

    Unset: over the utterance, but not at all in a network that can stream.
    """
    deltas: bool = False
    """Adds first and second differences, for mlp, highway and frequency_cnn."""
    context: int = within(10, 0, 50)
    """The frames on each side that the first layer sees, except in cnn, convnext, transformer."""
    layers: int = within(3, 1, 64)
    """Hidden layers after the first."""
    width: int = within(256, 8, 8192)
    activation: Literal["relu", "sigmoid"] = "relu"
    """For mlp, highway and frequency_cnn."""
    dropout: float = within(0.0, 0, 0.9)
    epochs: int = within(26, 1)
    learning_rate: float = within(0.005, 1e-7, 1)
    """The peak of the one-cycle schedule."""
    weight_decay: float = within(0.1, 0, 1)
    """Sigmoid units want less of it, and a higher learning rate."""
    augment: bool = True
    """Draws new words, voices, rooms, noise and masks in every epoch."""
    distorted_share: float = within(1.0, 0, 1)
    """The rest get only new words and voices, which suits a small network or a short training."""
    batch_size: int = within(16, 2, 4096)
    """In chunks of 1.5 s."""

    units: Literal["letters", "subwords", "phones"] = "letters"
    """What CTC and the transducer give out. Only phones use the lexicon's pronunciations."""
    subwords: int = within(60, 1, 10_000)
    """At most so many, beside the letters. Each needs speech to learn it from."""
    subsampling: int = within(3, 2, 4)
    """The frames in a step of an end-to-end network. More is faster, but each unit needs a step."""
    history: int = within(2, 1, 8)
    """The units that a transducer's prediction network sees. Fewer suit words that train lacks."""

    pretraining: Pretraining | None = None
    """Layer by layer, for mlp and highway."""
    pretraining_epochs: int = within(1, 1)
    """For each layer."""
    teacher: str | None = None
    """An earlier network with the same input, whose posteriors this one learns too."""
    adapt: bool = False
    """Measures `hybrid adapt` on each dev and test speaker. Only a highway has gates to adapt."""

    sharing: tuple[Literal["full", "limited"], ...] = ("full",)
    """One for each convolution layer of a frequency_cnn. The next four may also differ by layer."""
    maps: tuple[int, ...] = within((48,), 1, 4096)
    """With limited sharing, for each section."""
    filter: tuple[int, ...] = within((8,), 1, 64)
    pool: tuple[int, ...] = within((6,), 1, 64)
    shift: tuple[int, ...] = within((2,), 1, 64)
    pooling: Literal["max", "average"] = "max"

    cell: Literal["lstm", "gru"] = "lstm"
    bidirectional: bool = False
    """Each direction then has half the width."""
    chunk: int | None = within(None, 2, 1000)
    """A recurrent network runs on this many frames at a time. Unset: on the whole utterance."""
    look_ahead: int = within(20, 0, 1000)
    """The frames that it also sees on each side of a chunk; or a transformer's layers, together."""
    look_back: int = within(32, 4, 1000)
    """The frames before its own that each layer of a transformer attends to."""

    @property
    def inputs(self) -> int:
        return self.mel_bins + self.energy + LDA_DIM * (self.features == "both")

    @property
    def is_end_to_end(self) -> bool:
        return self.loss not in ("cross_entropy", "mmi")

    @property
    def symbols(self) -> str:
        """What its lexicon spells words in."""
        if self.loss == "classifier":
            return "words"
        return "letters" if self.is_end_to_end and self.units != "phones" else "phones"

    @property
    def stride(self) -> int:
        """Hidden layers take a step for each this many frames, which divides their cost."""
        return {"cross_entropy": 2, "mmi": 3}.get(self.loss, self.subsampling)

    @property
    def step_frames(self) -> int:
        """The frames that a row of scores stands for."""
        return 1 if self.loss == "cross_entropy" else self.stride

    @property
    def streams(self) -> bool:
        """True if it takes fbank as it comes, rather than normalised over the utterance."""
        is_chunked = bool(self.chunk) and not self.normalise and self.features == "fbank"
        return is_chunked or self.architecture in ("convnext", "transformer")


@dataclass(frozen=True)
class FinetuneOptions(TrainingOptions):
    epochs: int = within(4, 1)
    learning_rate: float = within(0.0003, 1e-7, 1)
    """Higher fits the new corpus more closely, and forgets more of the old."""
    augment: bool = True


@dataclass(frozen=True)
class CombinationOptions:
    """A system made from the lattices of others, with no new decoding."""

    of: tuple[str, ...] = ()
    lm: str = ""
    """An ARPA file, from the corpus folder, that takes the place of the graph's n-gram."""
    neural_lm: str = ""
    """What `hybrid lm neural` made, likewise. It scores the best sentences, beside the n-gram."""


@dataclass(frozen=True)
class AdaptOptions:
    iterations: int = within(10, 1, 1000)
    learning_rate: float = within(0.004, 1e-7, 1)
    share: float = within(0.5, 0.01, 1)
    """Of the instances of each word that is recognised, the surest this many are learnt from."""
    augment: bool = True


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


NETWORKS = {
    "dnn": NetworkOptions(width=320, epochs=10),
    "cnn": NetworkOptions(architecture="cnn"),
}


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
    finetuned: FinetuneOptions = FinetuneOptions()
    adapt: AdaptOptions = AdaptOptions()
    experiment: ExperimentOptions = ExperimentOptions()
    cluster: ClusterOptions = ClusterOptions()
