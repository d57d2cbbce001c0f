"""Muon: momentum whose update is orthogonalised, for the hidden weight matrices.

torch's own orthogonalises in bfloat16, which most CPUs must emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.9
NEWTON_SCHULZ_STEPS = 3
A, B, C = 3.4445, -4.775, 2.0315
"""Each step takes a singular value s to As + Bs³ + Cs⁵."""


def orthogonalised(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values drawn toward 1. The steps work on its small Gram matrix."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    gram = matrix @ matrix.T
    scale = gram.norm() + 1e-20
    gram, identity = gram / scale, torch.eye(len(gram), device=gram.device)
    product = factor = torch.addmm(A * identity + B * gram, gram, gram, alpha=C)
    for _ in range(NEWTON_SCHULZ_STEPS - 1):
        gram = factor @ gram @ factor
        factor = torch.addmm(A * identity + B * gram, gram, gram, alpha=C)
        product = factor @ product
    return product / scale.sqrt() @ matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if not (state := self.state[weight]):
                    state["momentum"] = torch.zeros_like(weight)
                momentum = state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
                update = orthogonalised(weight.grad.lerp(momentum, MOMENTUM))
                # Scaled to the size of Adam's steps, so that one learning rate serves both.
                size = 0.2 * max(weight.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update, alpha=-group["lr"] * size)
