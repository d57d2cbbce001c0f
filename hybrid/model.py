"""A model folder: what it holds, and how it is opened."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hybrid import storage
from hybrid.errors import HybridError
from hybrid.features.extraction import Extractor
from hybrid.gmm.mixtures import DiagGmm
from hybrid.gmm.model import GmmModel, KaldiGmmModel
from hybrid.graph.topology import Topology
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import FIRST_SPEECH_PHONE
from hybrid.lang import spanish
from hybrid.lang.lexicon import Lexicon, Pronunciations, plain_phone, read_lexicon
from hybrid.lang.tokeniser import TextRules
from hybrid.lang.units import Units
from hybrid.search.beam import Weights
from hybrid.search.joint import Joint
from hybrid.settings import BeamOptions, DecodeOptions, Loss

if TYPE_CHECKING:
    from hybrid.nnet.model import NetworkModel

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "models"
SPANISH = SHIPPED / "es"
MEMBERS, JOINT = "members", "joint.npz"


def write_manifest(
    folder: Path, family: str, adapted: bool, extractor: Extractor, phones: list[str]
) -> None:
    manifest = {"format": FORMAT_VERSION, "family": family, "adapted": adapted}
    storage.save_json(
        folder / "model.json", manifest | {"features": asdict(extractor), "phones": phones}
    )


@dataclass(frozen=True)
class Tuning:
    """How a model searches, as chosen on dev."""

    beam: BeamOptions
    first_pass: Weights
    adapted_pass: Weights
    """Used by SAT models only."""
    first_search: Weights | None = None
    adapted_search: Weights | None = None
    """Those that lattices are made at, if they are not those that then pick the words."""
    lattice_beam: float = DecodeOptions.lattice_beam
    mbr: bool = False

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Tuning":
        passes = ("first_pass", "adapted_pass", "first_search", "adapted_search")
        fields: dict[str, Any] = stored | {"beam": BeamOptions(**stored["beam"])}
        fields.update({name: Weights(**stored[name]) for name in passes if stored.get(name)})
        return cls(**fields)

    def picking(self, adapted: bool) -> Weights:
        return self.adapted_pass if adapted else self.first_pass

    def searching(self, adapted: bool) -> Weights:
        return (self.adapted_search if adapted else self.first_search) or self.picking(adapted)


def model_folder(name: str | Path) -> Path:
    """`es` is the Spanish model in this package, unless a model folder here has that name."""
    if (Path(name) / "model.json").is_file():
        return Path(name)
    if str(name) == SPANISH.name:
        return SPANISH
    raise HybridError(f"{name}: not a model folder such as exp/cnn: it has no model.json")


def read_manifest(folder: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = storage.load_json(folder / "model.json")
    with storage.reading(folder / "model.json"):
        if manifest["format"] > FORMAT_VERSION:
            raise HybridError(f"{folder}: made by a later version of hybrid; upgrade to open it")
    return manifest


def member_folders(folder: Path) -> list[Path]:
    """The models within a combination. Any other model has none."""
    with storage.reading(folder / "model.json"):
        return [folder / MEMBERS / name for name in read_manifest(folder).get("members", ())]


def refuse_combination(folder: Path) -> None:
    if members := member_folders(folder):
        raise HybridError(
            f"{folder}: a combined or rescored system can only transcribe; "
            f"name a single model, such as {members[-1]}"
        )


class Model:
    def __init__(self, name: str | Path, speaker: Path | None = None) -> None:
        """`speaker` is a file that `hybrid adapt` made for this model."""
        self.folder = folder = model_folder(name)
        refuse_combination(folder)
        manifest = read_manifest(folder)
        with storage.reading(folder / "model.json"):
            self.extractor = Extractor.from_json(manifest["features"])
            self.phones: list[str] = manifest["phones"]
            self.family, adapted = manifest["family"], manifest["adapted"]
        self.adapted_gmm = storage.load(folder / "adapted_gmm.npz", DiagGmm) if adapted else None
        self.acoustic: GmmModel | NetworkModel
        self.units: Units | None = None
        """Those of an end-to-end model."""
        self.joint: Joint | None = None
        self.loss: Loss | None = None
        if self.family == "nnet":
            from hybrid.nnet import model as network

            path = folder / "network.onnx"
            self.acoustic = network.NetworkModel(
                path, network.read_speaker(speaker, path) if speaker else {}
            )
            self.loss = (options := self.acoustic.options).loss
            self.units = Units.load(folder) if options.is_end_to_end else None
            self.joint = storage.load(folder / JOINT, Joint) if self.loss == "transducer" else None
        elif speaker:
            raise HybridError(f"{folder}: only a highway network takes a speaker's file")
        else:
            kind = KaldiGmmModel if self.family == "kaldi" else GmmModel
            self.acoustic = storage.load(folder / "gmm.npz", kind)
        self.topology = (
            Topology(self.units, options.loss, options.stride)
            if self.units
            else storage.load(folder / "hmm.npz", Hmm)
        )

    @property
    def hmm(self) -> Hmm:
        if isinstance(self.topology, Topology):
            raise HybridError(
                f"{self.folder}: an end-to-end model has no HMM, so it can only transcribe; "
                "name a GMM or a hybrid network"
            )
        return self.topology

    @cached_property
    def front(self) -> "Model | None":
        """The SAT model that makes the fMLLR features of a network that takes them."""
        return Model(self.folder / "front") if (self.folder / "front").is_dir() else None

    @cached_property
    def tuning(self) -> Tuning:
        with storage.reading(path := self.folder / "tuning/tuning.json"):
            return Tuning.from_json(storage.load_json(path))

    @cached_property
    def lexicon(self) -> Lexicon:
        """The shipped model has none, as its words are pronounced by rule."""
        path = self.folder / "graph/lexiconp.txt"
        return read_lexicon(path) if path.exists() else Lexicon({})

    @cached_property
    def text_rules(self) -> TextRules:
        if (path := self.folder / "graph/text_rules.json").exists():
            with storage.reading(path):
                return TextRules(**storage.load_json(path))
        return TextRules("es", by_rule="spanish") if self.speaks_spanish else TextRules()

    @cached_property
    def speaks_spanish(self) -> bool:
        """True if its phones are those of our Spanish rules."""
        phones = set(map(plain_phone, self.phones[FIRST_SPEECH_PHONE:]))
        return phones <= set(spanish.PHONES) and "rr" in phones

    def sayable(self, variants: Pronunciations) -> Pronunciations:
        """Those of `variants` whose phones the model has."""
        return {said: p for said, p in variants.items() if self._phone_set.issuperset(said)}

    @cached_property
    def _phone_set(self) -> frozenset[str]:
        return frozenset(self.phones)
