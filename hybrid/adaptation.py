"""Adapting a highway network to a voice, without transcripts: only its gates learn (Lu and Renals).

They learn from the model's own decode of the speech, where that is confident.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.decoder import Pass
from hybrid.errors import HybridError
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.features.utterances import Utterances
from hybrid.nnet.examples import Examples, LabelledSpeech
from hybrid.nnet.export import load_network
from hybrid.nnet.model import NetworkModel, write_speaker
from hybrid.nnet.networks import Network
from hybrid.nnet.training import NetworkTrainer
from hybrid.recognizer import Recognizer
from hybrid.search.consensus import ConfusionNetwork
from hybrid.settings import AdaptOptions

DOUBT_BEAM = 14.0
"""Of the lattices. It is wide, so that even sure words can be ranked."""
MOST_DOUBT = 0.25
FEWEST_SECONDS = 3
REPEATS = 2
"""Of an utterance in each iteration, on average."""
BATCH_SIZE = 4
GATES = "encoder.gates."


@dataclass(frozen=True)
class _Heard:
    doubt: float
    utterance: int
    frames: slice


class Adapter:
    def __init__(self, recognizer: Recognizer, options: AdaptOptions, seed: int) -> None:
        self.recognizer, self.options, self.seed = recognizer, options, seed
        self.model, self.path = recognizer.model, recognizer.model.folder / "network.onnx"
        self.hmm, acoustic = self.model.hmm, self.model.acoustic
        if not (isinstance(acoustic, NetworkModel) and acoustic.options.architecture == "highway"):
            raise HybridError(
                f"{self.model.folder}: only a highway network has gates to adapt; "
                "conf/highway.toml trains one"
            )
        self.network, _ = load_network(self.path)

    def _decode(self, fbank: Utterances) -> tuple[dict[int, Ints], dict[int, list[_Heard]]]:
        """The alignment of each utterance, and the places where each word was heard."""
        hmm, acoustic, weights = self.hmm, self.model.acoustic, self.model.tuning.first_pass
        turn, beam = Pass(acoustic, acoustic.prepare(fbank)), self.model.tuning.beam
        alignments, heard = {}, defaultdict(list)
        for index, lattice in enumerate(self.recognizer.lattices(turn, beam, weights, DOUBT_BEAM)):
            if (path := lattice.best_path(weights)).complete:
                alignments[index] = hmm.by_frame(path.alignment)[: len(fbank[index])]
                doubts = 1 - ConfusionNetwork.around(lattice, path.words, weights).confidences
                spans = hmm.word_spans(path.alignment).tolist()
                for word, span, doubt in zip(path.words.tolist(), spans, doubts, strict=False):
                    heard[word].append(_Heard(doubt, index, slice(*span)))
        return alignments, heard

    def labelled(self, fbank: Utterances) -> LabelledSpeech | None:
        """None if too few words are confident.

        A threshold alone would keep the easy words and drop the hard ones, which the gates would
        then learn to avoid. So each word keeps its surer instances, and rare words are repeated.
        """
        alignments, heard = self._decode(fbank)
        rarities, frames = defaultdict(list), 0
        for instances in heard.values():
            ranked = sorted(instances, key=lambda instance: instance.doubt)
            count = min(
                ceil(self.options.share * len(ranked)), sum(i.doubt < MOST_DOUBT for i in ranked)
            )
            for instance in ranked[:count]:
                rarities[instance.utterance].append(1 / count)
                frames += instance.frames.stop - instance.frames.start
            for instance in ranked[count:]:
                alignments[instance.utterance][instance.frames] = 0
        if frames * FRAME_SECONDS < FEWEST_SECONDS:
            return None
        weights = np.array([np.mean(own) for own in rarities.values()])
        repeats = np.clip(REPEATS * weights / weights.mean(), 1, 3 * REPEATS).round().astype(int)
        drawn = np.repeat(list(rarities), repeats).tolist()
        speech = Utterances.join([fbank[index] for index in drawn])
        alignment = np.concatenate([alignments[index] for index in drawn])
        return LabelledSpeech(speech, self.model.extractor.options, alignment, self.hmm)

    def _with_free_gates(self) -> Network:
        network = deepcopy(self.network)
        for name, parameter in network.named_parameters():
            parameter.requires_grad = name.startswith(GATES)
        return network

    def train(self, speech: LabelledSpeech) -> Iterator[dict[str, Floats]]:
        """The gates after each iteration, by their names in the ONNX file."""
        own = self.options
        options = replace(
            self.network.options, epochs=own.iterations, learning_rate=own.learning_rate,
            augment=own.augment, batch_size=BATCH_SIZE,
        )  # fmt: skip
        trainer = NetworkTrainer(self._with_free_gates, options, self.seed)
        for _ in trainer.train(Examples(speech, options)):
            weights = trainer.network.state_dict().items()
            yield {
                f"network.{k}": w.cpu().numpy().copy() for k, w in weights if k.startswith(GATES)
            }

    def learn(self, files: Sequence[Path], channel: int | None, out: Path) -> None:
        """Writes a speaker's file."""
        out.parent.mkdir(parents=True, exist_ok=True)
        parts = [part for file in files for _, part in self.recognizer.pieces(file, channel)]
        if not (frames := [part[index] for part in parts for index in range(len(part))]):
            raise HybridError("there is no speech to learn from")
        if not (speech := self.labelled(Utterances.join(frames))):
            raise HybridError(
                f"under {FEWEST_SECONDS} s of words were recognised with confidence; add recordings"
            )
        *_, gates = self.train(speech)
        write_speaker(out, self.path, gates)
