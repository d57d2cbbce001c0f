"""Networks that learn from transcripts alone: by CTC, as a transducer, or as a classifier."""

import numpy as np
import torch
from torch import Tensor, nn

from hybrid.arrays import Ints
from hybrid.lang.units import BLANK
from hybrid.nnet.networks import Network, cross_entropy
from hybrid.nnet.transcribed import rows_for, transcripts_in
from hybrid.nnet.transducer_loss import transducer_loss
from hybrid.search.joint import Joint
from hybrid.settings import NetworkOptions

CTC_SHARE = 0.3
"""Of a transducer's loss. It gives the encoder a start, and keeps units near their sounds."""


def _folded(fbank: Tensor) -> Tensor:
    return fbank.view(rows_for(fbank.shape[1]), -1, fbank.shape[2])


def ctc_loss(rows: Tensor, steps: list[int], texts: list[Ints]) -> Tensor:
    """For each step of `rows` (steps, units), which are the log posteriors of `texts` in turn."""
    # On a GPU, torch's gradient differs from run to run.
    padded = nn.utils.rnn.pad_sequence(list(rows.cpu().split(steps)))
    units, lengths = torch.as_tensor(np.concatenate(texts)), list(map(len, texts))
    total = nn.CTCLoss(BLANK, "sum", zero_infinity=True)(padded, units, steps, lengths)
    return total.to(rows.device) / len(rows)


class Ctc(Network):
    """Connectionist temporal classification (Graves et al., 2006)."""

    def loss(self, fbank: Tensor, labels: Tensor, /) -> Tensor:
        steps, texts = transcripts_in(labels.cpu().numpy(), self.options.stride)
        return ctc_loss(self(_folded(fbank)).flatten(0, 1), steps, texts)


class Transducer(Network):
    """Its rows are encodings, which the joint network adds to the prediction network's.

    That sees only the last few units (Ghodsi et al., 2020), so it cannot learn sentences by heart.
    """

    def __init__(self, options: NetworkOptions, units: int) -> None:
        super().__init__(options, width := options.width // 3)
        self.embeddings = nn.Parameter(torch.randn(options.history, units, width))
        self.prediction, self.joint = nn.Linear(width, width, bias=False), nn.Linear(width, units)
        self.dropout, self.ctc = nn.Dropout(0.2), nn.Linear(options.width, units)

    def forward(self, fbank: Tensor) -> Tensor:
        return self.output(self.encoder(fbank))

    def _predictions(self, units: Ints) -> Tensor:
        """(units + 1, width): before each unit, and after the last."""
        size = len(self.embeddings)
        padded = np.pad(units, (size, 0), constant_values=BLANK)
        histories = np.lib.stride_tricks.sliding_window_view(padded, size).copy()
        embedded = self.embeddings[torch.arange(size), torch.as_tensor(histories)].sum(1)
        return self.prediction(self.dropout(embedded.relu()))

    def moves(self, encodings: Tensor, units: Ints) -> Tensor:
        """As `transducer_loss` takes them."""
        logits = self.joint((encodings[:, None] + self._predictions(units)).relu_())
        wanted = np.column_stack([np.full(len(units) + 1, BLANK), np.append(units, BLANK)])
        columns = torch.as_tensor(wanted, device=logits.device).expand(len(logits), -1, -1)
        return logits.log_softmax(2).gather(2, columns)

    def loss(self, fbank: Tensor, labels: Tensor, /) -> Tensor:
        steps, texts = transcripts_in(labels.cpu().numpy(), self.options.stride)
        hidden = self.encoder(_folded(fbank))
        encodings = self.output(hidden).flatten(0, 1)
        losses = list(map(transducer_loss, map(self.moves, encodings.split(steps), texts)))
        by_ctc = ctc_loss(self.ctc(hidden).flatten(0, 1).log_softmax(1), steps, texts)
        return torch.lerp(torch.stack(losses).sum() / len(encodings), by_ctc, CTC_SHARE)

    def for_search(self) -> Joint:
        weights = self.embeddings, self.prediction.weight.T, self.joint.weight.T, self.joint.bias
        return Joint(*(weight.detach().cpu().contiguous().numpy() for weight in weights))


class Classifier(Network):
    """A softmax over words, of the mean of an utterance's rows."""

    def loss(self, fbank: Tensor, labels: Tensor, /) -> Tensor:
        inside = labels[:, :: self.options.stride, None] >= 0
        means = (self(fbank) * inside).sum(1, keepdim=True) / inside.sum(1, keepdim=True)
        return cross_entropy(means.log_softmax(2), labels[:, :1])


NETWORKS = {"ctc": Ctc, "transducer": Transducer, "classifier": Classifier}
