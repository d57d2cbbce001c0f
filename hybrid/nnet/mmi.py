"""Lattice-free maximum mutual information (Povey et al., 2016).

The objective is log p(speech, its phones) - log p(speech, any phones). The first term is the
numerator, and the second the denominator. Its gradient is the difference of their posteriors.
"""

import numpy as np
import torch
from torch import Tensor, nn

from hybrid.arrays import Floats, Ints
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import MARKED_SILENCE
from hybrid.nnet.forward_backward import PhoneGraph, forward_backward
from hybrid.nnet.networks import LABEL_SMOOTHING, PRIOR_POWER, Network
from hybrid.settings import NetworkOptions

TOLERANCE = 5
"""In frames: how far a phone may stray from where it was aligned."""
LEAK = 0.1
"""The probability of a jump to anywhere, by which the denominator allows unseen sequences."""
SCORE_RANGE = 30
"""A pdf that is further behind the best counts as if it were not, lest products underflow."""
CROSS_ENTROPY_WEIGHT = 0.2


def denominator_graph(hmm: Hmm, triphones: Ints) -> PhoneGraph:
    """A trigram of the marked phones in `triphones` (n, 3). A state is a left biphone."""
    kinds, counts = np.unique(triphones, axis=0, return_counts=True)
    biphones, ends = np.unique(np.vstack([kinds[:, :2], kinds[:, 1:]]), axis=0, return_inverse=True)
    sources, targets = ends.reshape(2, -1)
    visits = np.bincount(sources, counts, len(biphones))
    ids, _ = hmm.entering_ids(np.pad(biphones, ((0, 0), (0, 1)), constant_values=MARKED_SILENCE))
    arcs = sources, targets, counts / visits[sources]
    return PhoneGraph.from_arcs(hmm.pdf_of[ids], visits / visits.sum(), arcs, LEAK)


def numerator(likelihoods: Floats, labels: Ints, stride: int) -> tuple[Floats, Floats]:
    """As `forward_backward`, over the phones of `labels` (batch, frames) near their own times.

    All sequences share one chain of states. What tells them apart is the emissions.
    """
    (steps, _, lanes), lane = likelihoods.shape, np.arange(len(labels))[:, None]
    states = np.cumsum(np.diff(labels, prepend=-1) != 0, axis=1)  # 0 comes before the first phone
    chain = np.arange(states.max() + 1)
    pdfs = np.zeros((lanes, len(chain)), int)
    pdfs[lane, states] = labels & ~1
    pdfs = (pdfs[:, :, None] + [0, 1]).reshape(lanes, -1)

    centres = stride * np.arange(steps) + stride // 2
    first, last = (states.take(centres + d, 1, mode="clip").T for d in (-TOLERANCE, TOLERANCE))
    state = chain.repeat(2)[:, None]
    allowed = (first[:, None] <= state) & (state <= last[:, None])
    where = np.arange(steps)[:, None, None], pdfs.T, lane.T
    arcs = chain[:-1], chain[1:], np.ones(len(chain) - 1)
    totals, by_state = forward_backward(
        PhoneGraph.from_arcs(2 * chain, np.ones(len(chain)), arcs),
        np.ascontiguousarray(likelihoods[where] * allowed, np.float64),
    )
    gamma = np.zeros_like(likelihoods)
    np.add.at(gamma.ravel(), np.ravel_multi_index(where, gamma.shape), by_state.astype(gamma.dtype))
    return totals, gamma


def mmi(scores: Tensor, labels: Ints, graph: PhoneGraph, stride: int) -> tuple[Tensor, Tensor]:
    """The objective for log-likelihoods (batch, steps, pdfs), and the numerator's posteriors.

    A sequence whose phones cannot fit into its steps counts for nothing.
    """
    relative = (scores - scores.amax(2, keepdim=True)).detach().clamp(min=-SCORE_RANGE)
    likelihoods = relative.exp().permute(1, 2, 0).contiguous().cpu().numpy()
    wanted, right = numerator(likelihoods, labels, stride)
    possible, found = forward_backward(graph, likelihoods)
    right[..., np.isnan(wanted)] = found[..., np.isnan(wanted)] = 0
    posteriors, gradient = (
        torch.from_numpy(gamma).to(scores.device).permute(2, 0, 1)
        for gamma in (right, right - found)
    )
    linear = (scores * gradient).sum()
    return linear - linear.detach() + float(np.nansum(wanted - possible)), posteriors


class SequenceNetwork(Network):
    """Cross-entropy against the numerator's posteriors keeps it from overfitting."""

    def __init__(self, options: NetworkOptions, log_priors: Floats, graph: PhoneGraph) -> None:
        super().__init__(options, len(log_priors))
        self._graph = graph
        self._offsets = nn.Buffer(torch.tensor(PRIOR_POWER * log_priors).float(), persistent=False)

    def loss(self, fbank: Tensor, labels: Tensor, /) -> Tensor:
        """`labels` are those of `as_runs`."""
        own, stride = self(fbank), self.options.stride
        objective, posteriors = mmi(own - self._offsets, labels.cpu().numpy(), self._graph, stride)
        smoothed = torch.lerp((own * posteriors).sum(), own.mean(2).sum(), LABEL_SMOOTHING)
        return -(objective + CROSS_ENTROPY_WEIGHT * smoothed) / (own.shape[0] * own.shape[1])
