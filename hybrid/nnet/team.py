"""The processes of `torchrun`. The first runs the recipe, and the others help with each epoch.

So only the first reads checkpoints, writes and reports. It hands over the epoch as a parcel, and
only numbers go through torch's sockets, which anyone nearby can reach.
"""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import torch
from torch import distributed

from hybrid.errors import needing_extra

if TYPE_CHECKING:
    from hybrid.cluster.parcels import Parcels

Result = TypeVar("Result")
PRIVATE = ".team"
PATIENCE = timedelta(days=20)
"""Helpers wait through all the stages that train no network."""
NAME_BYTES = 64


def _announce(name: str = "") -> str:
    """Gives every process the `name` of the first."""
    codes = torch.tensor(list(name.encode().ljust(NAME_BYTES)), dtype=torch.uint8)
    distributed.broadcast(codes, 0)
    return bytes(codes.tolist()).decode().strip()


@dataclass
class _Leader:
    home: Path
    stack: ExitStack

    @cached_property
    def parcels(self) -> "Parcels":
        """Made when first needed, by which time the experiment is locked."""
        with needing_extra("torchrun", "cluster"):
            from hybrid.cluster.parcels import Parcels, private_folder

        return Parcels(self.stack.enter_context(private_folder(self.home)))


_leader: _Leader | None = None


def together(work: Callable[[], Result]) -> Result:
    """Every process runs its own copy of `work`, if there is a team."""
    if _leader:
        parcel = _leader.parcels.pack(work)
        _announce(f"{parcel.parent.name} {parcel.name}")
    return work()


def _help(home: Path) -> None:
    while True:
        try:
            names = _announce().split()
        except RuntimeError:  # The first process has stopped, and said why.
            return
        if not names:
            return
        from hybrid.cluster.parcels import unpack

        unpack(home.joinpath(*(Path(name).name.lstrip(".") for name in names)))()


def _join() -> None:
    if os.environ["WORLD_SIZE"] == os.environ["LOCAL_WORLD_SIZE"]:
        loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
        os.environ.setdefault("GLOO_SOCKET_IFNAME", loopback)
    if has_gpu := torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    store, rank, size = next(distributed.rendezvous("env://"))
    # The store outlives a process, and run.sh starts one for each stage.
    store = distributed.PrefixStore(f"hybrid{store.add(f'joined{rank}', 1)}", store)
    backend = "cpu:gloo,cuda:nccl" if has_gpu else "gloo"
    distributed.init_process_group(backend, None, PATIENCE, size, rank, store)


@contextmanager
def joined(exp: Path) -> Iterator[bool]:
    """True in the first process. The others get false, once they have helped it to the end."""
    global _leader
    _join()
    with ExitStack() as stack:
        stack.callback(distributed.destroy_process_group)
        if distributed.get_rank():
            _help(exp / PRIVATE)
            yield False
            return
        _leader = _Leader(exp / PRIVATE, stack)
        yield True
        _leader = None
        _announce()
