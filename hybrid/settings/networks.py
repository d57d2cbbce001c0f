"""The settings of networks: their shape and training, fine-tuning and adaptation."""

from dataclasses import dataclass
from typing import Literal

from hybrid.settings.common import GmmName, TrainingOptions, within

Architecture = Literal[
    "dnn", "cnn", "tdnn", "convnext", "mlp", "highway", "frequency_cnn", "recurrent", "transformer"
]
Loss = Literal["cross_entropy", "mmi", "ctc", "transducer", "classifier"]
Pretraining = Literal["discriminative", "dbn", "hybrid", "autoencoder", "sparse_autoencoder"]
LDA_DIM = 40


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
class AdaptOptions:
    iterations: int = within(10, 1, 1000)
    learning_rate: float = within(0.004, 1e-7, 1)
    share: float = within(0.5, 0.01, 1)
    """Of the instances of each word that is recognised, the surest this many are learnt from."""
    augment: bool = True


NETWORKS = {
    "dnn": NetworkOptions(width=320, epochs=10),
    "cnn": NetworkOptions(architecture="cnn"),
}
