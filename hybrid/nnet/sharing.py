"""Sharing each batch among the processes of a team, for the gradient that one would have found."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.parallel import DistributedDataParallel

from hybrid.nnet.networks import Network, Trainable
from hybrid.parallel import jobs


class _SumOverTeam(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, own: Tensor) -> Tensor:
        distributed.all_reduce(total := own.clone())
        return total

    @staticmethod
    def backward(_: Any, gradient: Tensor) -> Tensor:
        return _SumOverTeam.forward(None, gradient.contiguous())


def _normalise_over_team(norm: _BatchNorm, x: Tensor) -> Tensor:
    """Batch norm by the moments of the whole batch. torch's SyncBatchNorm needs a GPU."""
    variance, mean = (m.double() for m in torch.var_mean(x, [0, *range(2, x.ndim)], correction=0))
    own = x.numel() / x.shape[1] * torch.stack([torch.ones_like(mean), mean, variance + mean**2])
    count, sums, squares = _SumOverTeam.apply(own)
    mean, variance = (sums / count).float(), (squares / count - (sums / count) ** 2).float()
    with torch.no_grad():
        assert norm.momentum
        norm.get_buffer("running_mean").lerp_(mean, norm.momentum)
        unbiased = variance * (count / (count - 1)).float()
        norm.get_buffer("running_var").lerp_(unbiased, norm.momentum)
        norm.get_buffer("num_batches_tracked").add_(1)
    scale, shape = norm.weight * (variance + norm.eps).rsqrt(), (-1, *[1] * (x.ndim - 2))
    return torch.addcmul(norm.bias.view(shape), x - mean.view(shape), scale.view(shape))


@contextmanager
def _replacing_forward(modules: list[Any], forward: Callable[..., Tensor]) -> Iterator[None]:
    for module in modules:
        module.forward = partial(forward, module)
    try:
        yield
    finally:
        for module in modules:
            del module.forward


def _norms_over_team(module: nn.Module) -> AbstractContextManager[None]:
    norms = [each for each in module.modules() if isinstance(each, _BatchNorm) and each.training]
    return _replacing_forward(norms, _normalise_over_team)


def _own_rows() -> slice:
    return slice(distributed.get_rank(), None, distributed.get_world_size())


def _encode_together(encoder: nn.Module, x: Tensor) -> Tensor:
    """Each process encodes some rows, and gets them all."""
    if len(x) < distributed.get_world_size():
        return type(encoder).forward(encoder, x)
    with _norms_over_team(encoder):
        own = type(encoder).forward(encoder, x[_own_rows()])
    every = own.new_zeros(len(x), *own.shape[1:])
    every[_own_rows()] = own
    return _SumOverTeam.apply(every)


class _OwnLoss(nn.Module):
    """This process's part, weighted so that the team's mean is the batch's loss."""

    def __init__(self, network: Trainable) -> None:
        super().__init__()
        self.network = network

    def forward(self, *batch: Tensor) -> Tensor:
        network, size = self.network, distributed.get_world_size()
        if len(batch[0]) < size:  # as for CTC, whose one row is folded for the encoder
            encoders = [network.encoder] if isinstance(network, Network) else []
            with _replacing_forward(encoders, _encode_together):
                return network.loss(*batch)
        own = [part[_own_rows()] for part in batch]
        with _norms_over_team(network):
            return size * len(own[0]) / len(batch[0]) * network.loss(*own)


def shared_loss(network: Trainable) -> Callable[..., Tensor]:
    """For one epoch. Its gradients are averaged over the team."""
    if not distributed.is_initialized():
        return network.loss
    torch.set_num_threads(max(1, jobs() // int(os.environ["LOCAL_WORLD_SIZE"])))
    torch.manual_seed(torch.initial_seed() + distributed.get_rank())  # for other dropout masks
    is_pretraining = not isinstance(network, Network)
    return DistributedDataParallel(_OwnLoss(network), find_unused_parameters=is_pretraining)


def team_mean(value: float) -> float:
    if not distributed.is_initialized():
        return value
    return _SumOverTeam.apply(torch.tensor(value)).item() / distributed.get_world_size()
