"""A trained neural language model, run by onnxruntime so that rescoring needs no torch."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hybrid import storage
from hybrid.arrays import Floats, Ints, bounds_of
from hybrid.errors import HybridError
from hybrid.lang.language_model import END, LanguageModel, Sentences, with_ends
from hybrid.nnet.model import open_session

NETWORK, WORDS = "language.onnx", "words.json"
BATCH_WORDS = 2048


def _batches(lengths: Ints) -> Iterator[Ints]:
    """Sentences of like length, the longest first."""
    waiting = np.argsort(-lengths)
    while len(waiting):
        batch, waiting = np.split(waiting, [max(1, BATCH_WORDS // lengths[waiting[0]])])
        yield batch


class NeuralModel(LanguageModel):
    def __init__(self, folder: Path) -> None:
        if not (folder / NETWORK).is_file():
            raise HybridError(f"{folder}: it has no {NETWORK}; make one with `hybrid lm neural`")
        self._session = open_session(folder / NETWORK)
        self.words = storage.load_json(folder / WORDS)
        with storage.reading(folder / WORDS):
            if len(self.numbers) != int(self._session.get_modelmeta().custom_metadata_map["words"]):
                raise ValueError("these are not the network's words")
            self._end = self.numbers[END]

    def word_log_probabilities(self, sentences: Sentences) -> Floats:
        words = self.word_ids(with_ends(sentences)).astype(np.int64)
        lengths = np.array([len(sentence) + 1 for sentence in sentences], np.int64)
        starts, scores = bounds_of(lengths), np.empty(len(words))
        for batch in _batches(lengths):
            steps = np.arange(lengths[batch[0]])
            real = steps < lengths[batch, None]
            places = (starts[batch, None] + steps)[real]
            targets = np.full(real.shape, self._end)
            targets[real] = words[places]
            inputs = {"previous": np.roll(targets, 1, axis=1), "words": targets}
            scores[places] = self._session.run(None, inputs)[0][real]
        return scores
