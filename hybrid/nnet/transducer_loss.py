"""The transducer's loss (Graves, 2012): a sum over the paths through a grid of steps by units.

From the cell (t, u), a blank leads to (t + 1, u), and the transcript's next unit to (t, u + 1).
"""

import numpy as np
import torch
from torch import Tensor

from hybrid.arrays import Floats, kernel


@kernel
def _forward_backward(moves: Floats, betas: Floats, alphas: Floats, posteriors: Floats) -> None:
    """`betas` has a row and a column beyond the grid, and `alphas` is one row. Both start empty."""
    steps, places, _ = moves.shape
    betas[steps, places - 1] = 0
    for t in range(steps - 1, -1, -1):
        for u in range(places - 1, -1, -1):
            by_blank, by_unit = moves[t, u, 0] + betas[t + 1, u], moves[t, u, 1] + betas[t, u + 1]
            betas[t, u] = np.logaddexp(by_blank, by_unit)
    # Going forward, each cell shares out the probability of reaching it, so no logs are needed.
    alphas[0] = 1
    for t in range(steps):
        for u in range(places):
            by_blank = alphas[u] * np.exp(moves[t, u, 0] + betas[t + 1, u] - betas[t, u])
            posteriors[t, u, 0], posteriors[t, u, 1] = by_blank, alphas[u] - by_blank
            alphas[u + 1] += alphas[u] - by_blank
            alphas[u] = by_blank


def transducer_loss(moves: Tensor) -> Tensor:
    """-log p(transcript). `moves` (steps, units + 1, 2) has log p of blank and of the next unit."""
    table = moves.detach().cpu().numpy()
    steps, places, _ = table.shape
    betas, posteriors = np.full((steps + 1, places + 1), -np.inf), np.empty_like(table)
    _forward_backward(table, betas, np.zeros(places + 1), posteriors)
    linear = (moves * torch.from_numpy(posteriors).to(moves.device)).sum()
    return linear.detach() - linear - betas[0, 0]
