"""A model folder, opened for recognition."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hybrid import storage
from hybrid.arrays import Floats
from hybrid.errors import HybridError
from hybrid.features.extraction import Extractor
from hybrid.features.utterances import Utterances
from hybrid.gmm.mixtures import DiagGmm
from hybrid.gmm.model import GmmModel, speech_pdfs
from hybrid.gmm.transforms import apply_fmllr, estimate_fmllr
from hybrid.graph.fst import Fst
from hybrid.hmm.model import Hmm
from hybrid.parallel import map_with_progress
from hybrid.search.beam import Hypothesis, Search, Weights
from hybrid.search.scores import AcousticModel
from hybrid.settings import BeamOptions
from hybrid.textfile import numbered_lines

if TYPE_CHECKING:
    from hybrid.nnet.model import NetworkModel

FORMAT_VERSION = 1
REFINING_BEAM = 0.7
"""As a share of the beam: a decode that only feeds fMLLR can afford some errors."""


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

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Tuning":
        weights = (Weights(**stored[name]) for name in ("first_pass", "adapted_pass"))
        return cls(BeamOptions(**stored["beam"]), *weights)


@dataclass(frozen=True)
class Pass:
    """A model and the features that it is to score."""

    model: AcousticModel
    features: Utterances


@dataclass(frozen=True)
class Transcript:
    words: list[str]

    @property
    def text(self) -> str:
        return " ".join(self.words)


class Recognizer:
    """Recognises speech with a trained model.

    >>> Recognizer("exp/cnn").transcribe("my.wav").text
    'llama a maría pérez'
    """

    def __init__(self, model: str | Path) -> None:
        self.folder = folder = Path(model)
        if not (folder / "model.json").is_file():
            raise HybridError(f"{folder}: not a model folder such as exp/cnn: it has no model.json")
        manifest = storage.load_json(folder / "model.json")
        with storage.reading(folder / "model.json"):
            if manifest["format"] > FORMAT_VERSION:
                raise HybridError(
                    f"{folder}: made by a later version of hybrid; upgrade to open it"
                )
            self.extractor = Extractor.from_json(manifest["features"])
            family, adapted = manifest["family"], manifest["adapted"]
        if not (folder / "graph").is_dir():
            raise HybridError(f"{folder}: it has no graph; run its stage with decode = true")
        self.hmm = storage.load(folder / "hmm.npz", Hmm)
        self.graph = storage.load(folder / "graph/graph.npz", Fst)
        self.words = [line.split()[0] for _, line in numbered_lines(folder / "graph/words.txt")]
        self.adapted_gmm = None
        self.model: GmmModel | NetworkModel
        if family == "nnet":
            from hybrid.nnet import model as network

            self.model = network.NetworkModel(folder / "network.onnx")
        else:
            self.model = storage.load(folder / "gmm.npz", GmmModel)
            if adapted:
                self.adapted_gmm = storage.load(folder / "adapted_gmm.npz", DiagGmm)

    @cached_property
    def tuning(self) -> Tuning:
        with storage.reading(path := self.folder / "tuning/tuning.json"):
            return Tuning.from_json(storage.load_json(path))

    def search(
        self, turn: Pass, beam: BeamOptions, grid: Sequence[Weights]
    ) -> list[list[Hypothesis]]:
        """For each of `grid`, the best path of each utterance. All share the acoustic scores."""

        def search_shard(shard: range) -> list[list[Hypothesis]]:
            search, found = Search(self.graph, self.hmm.pdf_of), []
            for index in shard:
                blocks = turn.model.scores(turn.features[index])
                shared = [block.remembering() for block in blocks] if len(grid) > 1 else blocks
                found.append([search.run(shared, beam, weights) for weights in grid])
            return found

        shards = map_with_progress(
            f"{self.folder.name}: decoding", search_shard, turn.features.shards()
        )
        return [
            list(paths) for paths in zip(*(row for rows in shards for row in rows), strict=True)
        ]

    def first_pass(self, features: Utterances) -> Pass:
        return Pass(self.model, self.model.prepare(features))

    def adapted_pass(
        self, first: Pass, paths: list[Hypothesis], beam: BeamOptions, weights: Weights
    ) -> Pass:
        """fMLLR from the first pass's best `paths`, refined on those of a decode with it."""
        assert self.adapted_gmm is not None
        turn = first
        for refining in (False, True):
            if refining:
                (paths,) = self.search(
                    turn, replace(beam, beam=REFINING_BEAM * beam.beam), [weights]
                )
            alignment = np.zeros(len(first.features.frames), np.int32)
            for path, start in zip(paths, first.features.bounds, strict=False):
                alignment[start : start + len(path.alignment)] = path.alignment
            pdfs = speech_pdfs(self.hmm, alignment)
            transforms = estimate_fmllr(self.adapted_gmm, first.features, turn.features, pdfs)
            turn = Pass(self.adapted_gmm, apply_fmllr(first.features, transforms))
        return turn

    def spell(self, paths: list[Hypothesis]) -> list[list[str]]:
        return [[self.words[word] for word in path.words] for path in paths]

    def decode(self, features: Utterances) -> Iterator[list[list[str]]]:
        """The words of each utterance, after each pass: two for a SAT model, else one."""
        tuning, first = self.tuning, self.first_pass(features)
        (paths,) = self.search(first, tuning.beam, [tuning.first_pass])
        yield self.spell(paths)
        if self.adapted_gmm:
            adapted = self.adapted_pass(first, paths, tuning.beam, tuning.first_pass)
            yield self.spell(*self.search(adapted, tuning.beam, [tuning.adapted_pass]))

    def transcribe_all(self, features: Sequence[Floats]) -> list[Transcript]:
        """Each recording counts as a speaker of its own, so that none changes another's result."""
        features = [f[:0] if self.extractor.is_steady(f) else f for f in features]
        *_, words = self.decode(Utterances.join(features, range(len(features))))
        return [Transcript(said) for said in words]

    def transcribe(self, audio: str | Path, channel: int | None = None) -> Transcript:
        """The words in an audio file. Its channels are averaged unless one is picked, from 1."""
        return self.transcribe_all([self.extractor.read(Path(audio), channel)])[0]
