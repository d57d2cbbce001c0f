"""Adapting a highway network to a voice, without transcripts: only its gates learn (Lu and Renals).

They learn from the model's own decode of the speech, where that is confident.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
from scipy.special import softmax

from hybrid.arrays import Floats, Ints
from hybrid.errors import HybridError
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.features.utterances import Utterances
from hybrid.gmm.model import speech_pdfs
from hybrid.nnet.examples import Examples, LabelledSpeech
from hybrid.nnet.export import load_network
from hybrid.nnet.model import NetworkModel, write_speaker
from hybrid.nnet.networks import Network
from hybrid.nnet.training import NetworkTrainer
from hybrid.recognizer import Recognizer
from hybrid.search.beam import Hypothesis, Search
from hybrid.settings import AdaptOptions

RIVALS, RIVAL_BEAM = 10, 8.0
BATCH_SIZE = 4
GATES = "encoder.gates."


class Adapter:
    FEWEST_SECONDS = 3

    def __init__(self, recognizer: Recognizer, options: AdaptOptions, seed: int) -> None:
        self.recognizer, self.options, self.seed = recognizer, options, seed
        self.model, self.path = recognizer.model, recognizer.model.folder / "network.onnx"
        acoustic = self.model.acoustic
        if not (isinstance(acoustic, NetworkModel) and acoustic.options.architecture == "highway"):
            raise HybridError(
                f"{self.model.folder}: only a highway network has gates to adapt; "
                "conf/highway.toml trains one"
            )
        self.network, _ = load_network(self.path)

    def _word_by_frame(self, path: Hypothesis) -> Ints:
        words = np.zeros(len(path.alignment), int)
        for word, (start, end) in zip(
            path.words, self.model.hmm.word_spans(path.alignment), strict=False
        ):
            words[start:end] = word
        return words

    def _confident(self, paths: list[Hypothesis]) -> Ints:
        """The best path's alignment, with zeros for each word that its rivals put in doubt."""
        best, weights = paths[0], self.model.tuning.first_pass
        posteriors = softmax([-path.cost(weights) for path in paths])
        words = np.array([self._word_by_frame(path) for path in paths])
        support, alignment = posteriors @ (words == words[0]), best.alignment.copy()
        edges = np.unique([0, *self.model.hmm.word_spans(alignment).ravel(), len(alignment)])
        for start, end in pairwise(edges):
            alignment[start:end] *= support[start:end].mean() >= self.options.confidence
        return alignment

    def labelled(self, fbank: Utterances) -> LabelledSpeech:
        model, heard = self.model, self.model.acoustic.prepare(fbank)
        search = Search(self.recognizer.graph, model.hmm.pdf_of, RIVAL_BEAM)
        alignment = np.zeros(len(fbank.frames), np.int32)
        for index in range(len(fbank)):
            blocks = model.acoustic.scores(heard[index])
            if search.run(blocks, model.tuning.beam, model.tuning.first_pass).complete:
                paths = list(islice(search.best_paths(), RIVALS))
                alignment[fbank.span(range(index, index + 1))] = self._confident(paths)
        return LabelledSpeech(fbank, model.extractor.options, alignment, model.hmm)

    def seconds_in(self, speech: LabelledSpeech) -> float:
        """Of words to learn from."""
        return FRAME_SECONDS * int((speech_pdfs(speech.hmm, speech.alignment) >= 0).sum())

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

    def learn(self, files: Sequence[Path], channel: int | None, out: Path) -> float:
        """Writes a speaker's file, and gives the seconds of words that it was learnt from."""
        parts = [part for file in files for _, part in self.recognizer.pieces(file, channel)]
        if not (frames := [part[index] for part in parts for index in range(len(part))]):
            raise HybridError("there is no speech to learn from")
        speech = self.labelled(Utterances.join(frames, [0] * len(frames)))
        if (seconds := self.seconds_in(speech)) < self.FEWEST_SECONDS:
            raise HybridError(
                f"only {seconds:.1f} s of words were recognised with confidence, and "
                f"{self.FEWEST_SECONDS} s are needed; add recordings"
            )
        *_, gates = self.train(speech)
        write_speaker(out, self.path, gates)
        return seconds
