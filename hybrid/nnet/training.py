"""The one network training loop."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor

from hybrid.errors import HybridError
from hybrid.nnet.examples import Batch
from hybrid.nnet.muon import Muon
from hybrid.nnet.networks import Trainable
from hybrid.nnet.sharing import shared_loss, team_mean
from hybrid.nnet.team import together
from hybrid.parallel import jobs
from hybrid.settings import NetworkOptions

WARM_UP_SHARE = 0.1
GRADIENT_LIMIT = 2.0
Learner = TypeVar("Learner", bound=Trainable)


class Epoch(Protocol):
    """A list of batches, or a loader that makes about so many as they are needed."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Batch]: ...


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def one_cycle(done: float) -> float:
    """The learning rate, as a share of its peak, when this share of training is done."""
    return float(np.interp(done, [0, WARM_UP_SHARE, 1], [0.02, 1, 0.01]))


class NetworkTrainer(Generic[Learner]):
    def __init__(
        self, make_network: Callable[[], Learner], options: NetworkOptions, seed: int
    ) -> None:
        self.options, self.seed = options, seed
        self.device = device()
        torch.set_num_threads(jobs())
        torch.backends.cudnn.deterministic = True
        torch.backends.cuda.matmul.allow_tf32 = True
        torch.manual_seed(seed)
        self.network = make_network().to(self.device)
        hidden = [p for p in self.network.hidden_matrices() if p.requires_grad]
        others = [p for p in self.network.parameters() if all(p is not h for h in hidden)]
        adam = torch.optim.AdamW(
            others, betas=(0.9, 0.98), weight_decay=options.weight_decay, fused=True
        )
        self.optimisers = [adam, Muon(hidden, options.weight_decay)] if hidden else [adam]
        self.epochs_done = 0

    def _step(self, loss_of: Callable[..., Tensor], batch: Batch, done: float) -> float:
        loss = loss_of(*(torch.as_tensor(array).to(self.device) for array in batch))
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), GRADIENT_LIMIT)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.options.learning_rate * one_cycle(done)
            optimiser.step()
        return loss.item()

    def _epoch(self, draw_epoch: Callable[[np.random.Generator], Epoch]) -> float:
        epoch, rng = self.epochs_done, np.random.default_rng([self.seed, self.epochs_done])
        torch.manual_seed(int(rng.integers(1 << 62)))
        self.network.to(self.device)  # A helper gets its copy on the first process's GPU.
        for optimiser in self.optimisers:
            optimiser.load_state_dict(optimiser.state_dict())
        steps, loss_of = len(batches := draw_epoch(rng)), shared_loss(self.network)
        losses = [
            self._step(loss_of, batch, (epoch + step / steps) / self.options.epochs)
            for step, batch in enumerate(batches)
        ]
        return team_mean(float(np.mean(losses)))

    def train(self, draw_epoch: Callable[[np.random.Generator], Epoch]) -> Iterator[float]:
        """The mean loss of each remaining epoch. Its randomness depends on its number alone."""
        while self.epochs_done < self.options.epochs:
            if not np.isfinite(loss := together(partial(self._epoch, draw_epoch))):
                raise HybridError("the network diverged; lower its learning_rate")
            self.epochs_done += 1
            yield loss

    def _optimiser_of(self, parameter: Tensor) -> torch.optim.Optimizer:
        return next(o for o in self.optimisers if parameter in set(o.param_groups[0]["params"]))

    def _tensors(self) -> dict[str, Tensor]:
        """Everything that training changes, by name. They share memory with the originals."""
        tensors = dict(self.network.state_dict())
        for name, parameter in self.network.named_parameters():
            moments = self._optimiser_of(parameter).state.get(parameter, {})
            tensors |= {f"{name}/{key}": value for key, value in moments.items()}
        return tensors

    def checkpoint(self) -> dict[str, Any]:
        arrays = {name: tensor.cpu().numpy() for name, tensor in self._tensors().items()}
        return arrays | {"epochs_done": self.epochs_done}

    def restore(self, checkpoint: dict[str, Any]) -> None:
        self.epochs_done = checkpoint["epochs_done"]
        for name, parameter in self.network.named_parameters():
            for key in (key for key in checkpoint if key.startswith(f"{name}/")):
                is_whole = np.shape(checkpoint[key]) == parameter.shape
                room = torch.empty_like(parameter) if is_whole else parameter.new_empty(())
                self._optimiser_of(parameter).state[parameter][key.partition("/")[2]] = room
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(checkpoint[name]))
