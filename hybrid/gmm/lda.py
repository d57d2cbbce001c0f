"""Linear discriminant analysis of spliced frames, with pdfs as the classes."""

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.features.transforms import splice
from hybrid.features.utterances import Utterances
from hybrid.parallel import sum_shards
from hybrid.settings import LDA_DIM

CONTEXT = 4


def estimate_lda(features: Utterances, pdfs: Ints, weights: Floats) -> Floats:
    """A projection (LDA_DIM, spliced dim) to unit within-class variance; pdf -1 skips a frame."""
    counts = np.bincount(pdfs[pdfs >= 0], weights[pdfs >= 0])

    def gather(shard: range) -> tuple[Floats, Floats]:
        classes = pdfs[features.span(shard)]
        order = np.argsort(classes, kind="stable")[(classes < 0).sum() :]
        frames = np.concatenate([splice(features[index], CONTEXT) for index in shard])[order]
        weighted = frames * weights[features.span(shard)][order, None]
        present, starts = np.unique(classes[order], return_index=True)
        sums = np.zeros((len(counts), frames.shape[1]))
        sums[present] = np.add.reduceat(weighted, starts)
        return sums, (frames.T @ weighted).astype(np.float64)

    sums, scatter = sum_shards(gather, features.shards())
    total, mean = counts.sum(), np.sum(sums, axis=0) / counts.sum()
    class_scatter = np.transpose(sums) @ (sums / np.maximum(counts, 1e-6)[:, None])
    between = class_scatter / total - np.outer(mean, mean)
    within = (scatter - class_scatter) / total
    within += 1e-6 * (within.diagonal().mean() + 1) * np.eye(len(within))
    whiten = np.linalg.inv(np.linalg.cholesky(within))
    _, directions = np.linalg.eigh(whiten @ between @ whiten.T)
    return (directions[:, ::-1][:, :LDA_DIM].T @ whiten).astype(np.float32)
