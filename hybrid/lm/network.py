"""A small neural language model and its training: one LSTM, between tied word embeddings."""

from collections.abc import Iterator
from itertools import pairwise
from math import ceil
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from hybrid import storage
from hybrid.arrays import Ints, Records, bounds_of, ranks
from hybrid.lang.language_model import END, START
from hybrid.lm.neural import NETWORK, WORDS
from hybrid.lm.text import Text
from hybrid.nnet.architectures.recurrent import Recurrent
from hybrid.nnet.export import write_onnx
from hybrid.nnet.networks import Trainable
from hybrid.nnet.training import NetworkTrainer
from hybrid.settings import NetworkOptions

HEAD_WORDS = 512
ROW_WORDS, MOST_ROWS = 48, 32
LEAST_STEPS = 100
"""A small text gets smaller batches, so that an epoch has about so many."""
LEARNING_RATE, DROPOUT = 0.01, 0.2


class LanguageNetwork(Trainable):
    """Words are numbered from the commonest, for an adaptive softmax (Grave et al.).

    Its head picks a common word or a band of rarer ones, each band twice as large as the last.
    """

    def __init__(self, counts: Ints, options: NetworkOptions) -> None:
        super().__init__()
        doublings = HEAD_WORDS * 2 ** np.arange(32)
        self.bounds = [0, *doublings[doublings < len(counts)].tolist(), len(counts)]
        self.sizes = np.diff(self.bounds).tolist()
        # After the words come the bands, which the head scores as if they were words.
        counts = np.append(counts + 1, np.add.reduceat(counts + 1, self.bounds[:-1])[1:])
        self.vectors = nn.Parameter(0.05 * torch.randn(len(counts), options.width))
        self.bias = nn.Parameter(torch.tensor(np.log(counts / counts.mean()), dtype=torch.float32))
        self.recurrent, self.dropout = Recurrent(options), nn.Dropout(options.dropout)
        self.norm = nn.LayerNorm(options.width)
        self.output = nn.Linear(options.width, options.width)

    def _log_softmax(self, hidden: Tensor, words: Tensor) -> Tensor:
        """At `words` (n,) alone, from `hidden` (n, width)."""

        def chosen(x: Tensor, vectors: Tensor, bias: Tensor, which: Tensor) -> Tensor:
            return torch.addmm(bias, x, vectors.T).log_softmax(1).gather(1, which[:, None])[:, 0]

        sizes = [*self.sizes, len(self.sizes) - 1]
        vectors, biases = self.vectors.split(sizes), self.bias.split(sizes)
        scores, in_head = torch.zeros_like(hidden[:, 0]), words
        for band, (first, last) in enumerate(pairwise(self.bounds[1:]), 1):
            inside = (words >= first) & (words < last)
            rows = inside.nonzero()[:, 0]
            within = chosen(hidden[rows], vectors[band], biases[band], words[rows] - first)
            scores = scores.scatter(0, rows, within)
            in_head = torch.where(inside, HEAD_WORDS + band - 1, in_head)
        head, bias = torch.cat([vectors[0], vectors[-1]]), torch.cat([biases[0], biases[-1]])
        return scores + chosen(hidden, head, bias, in_head)

    def forward(self, previous: Tensor, words: Tensor) -> Tensor:
        """The log probability of each of `words` (batch, steps), given those up to `previous`."""
        embedded = self.dropout(self.norm(nn.functional.embedding(previous, self.vectors)))
        hidden = self.output(self.dropout(self.recurrent(embedded)))
        return self._log_softmax(hidden.flatten(0, 1), words.flatten()).view_as(words)

    def loss(self, previous: Tensor, words: Tensor, /) -> Tensor:
        return -self(previous, words).mean()

    def hidden_matrices(self) -> list[nn.Parameter]:
        return [
            p for part in (self.recurrent, self.output) for p in part.parameters() if p.ndim == 2
        ]


def _by_frequency(text: Text) -> Text:
    """Without `<s>`: the end of one sentence stands for the start of the next."""
    order = np.argsort(-np.bincount(text.numbers, minlength=len(text.words)), kind="stable")
    order = order[order != text.words.index(START)]
    numbers = np.zeros(len(text.words), np.int32)
    numbers[order] = np.arange(len(order))
    return Text([text.words[number] for number in order], numbers[text.numbers])


class LanguageTrainer:
    def __init__(self, text: Text, width: int, epochs: float, seed: int = 0) -> None:
        """With a fraction of `epochs`, each pass takes a share of the sentences."""
        self.text, self._share = _by_frequency(text), epochs / ceil(epochs)
        counts = np.bincount(self.text.numbers, minlength=len(self.text.words))
        options = NetworkOptions(
            layers=1,
            width=width,
            epochs=ceil(epochs),
            learning_rate=LEARNING_RATE,
            dropout=DROPOUT if epochs > 1 else 0,  # what is seen once cannot be learnt by heart
        )
        self._trainer = NetworkTrainer(lambda: LanguageNetwork(counts, options), options, seed)

    def _epoch(self, rng: np.random.Generator) -> list[tuple[Records, Records]]:
        """Shuffled sentences, end to end and cut into rows, so that nothing is padding."""
        numbers = self.text.numbers
        lengths = np.diff(np.flatnonzero(numbers == self.text.words.index(END)), prepend=-1)
        drawn = rng.permutation(len(lengths))[: ceil(self._share * len(lengths))]
        stream = numbers[
            np.repeat(bounds_of(lengths)[drawn], lengths[drawn]) + ranks(lengths[drawn])
        ]
        shape = ceil(len(stream) / ROW_WORDS), ROW_WORDS
        batches = max(ceil(shape[0] / MOST_ROWS), min(shape[0], LEAST_STEPS))
        previous, words = (
            np.array_split(np.resize(row.astype(np.int64), shape), batches)
            for row in (np.roll(stream, 1), stream)
        )
        return list(zip(previous, words, strict=True))

    def train(self) -> Iterator[float]:
        """The training perplexity of each pass."""
        return (float(np.exp(loss)) for loss in self._trainer.train(self._epoch))

    @property
    def network(self) -> LanguageNetwork:
        return self._trainer.network

    def save(self, folder: Path) -> None:
        inputs = {name: torch.zeros(3, 5, dtype=torch.int64) for name in ("previous", "words")}
        free = dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)
        described = {"words": int(self.network.bounds[-1])}
        write_onnx(self.network, inputs, free, "log_probabilities", described, folder / NETWORK)
        storage.save_json(folder / WORDS, self.text.words)
