"""The processes of `torchrun`. The first runs the recipe, and the others help with each epoch.

So only the first reads checkpoints, writes and reports. It hands over the epoch as a parcel, and
no pickle goes through torch's sockets, which anyone nearby can reach.
"""

import os
import re
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import torch
from torch import distributed
from torch.distributed import PrefixStore, Store  # type: ignore[attr-defined]
from torch.distributed.rendezvous import rendezvous

from hybrid.errors import needing_extra

if TYPE_CHECKING:
    from hybrid.cluster.parcels import Parcels

Result = TypeVar("Result")
PRIVATE, STOP = ".team", "stop"
PATIENCE = timedelta(days=20)
"""Helpers wait through all the stages that train no network."""


@dataclass
class _Leader:
    home: Path
    store: Store
    stack: ExitStack
    orders: int = 0

    @cached_property
    def parcels(self) -> "Parcels":
        """Made when first needed, by which time the experiment is locked."""
        with needing_extra("torchrun", "cluster"):
            from hybrid.cluster.parcels import Parcels, private_folder

        return Parcels(self.stack.enter_context(private_folder(self.home)))

    def order(self, names: str) -> None:
        """Through the store, since a broadcast just before the end can abort a process."""
        self.store.set(f"order{self.orders}", names)
        self.orders += 1


_leader: _Leader | None = None


def together(work: Callable[[], Result]) -> Result:
    """Every process runs its own copy of `work`, if there is a team."""
    if _leader:
        parcel = _leader.parcels.pack(work)
        _leader.order(f"{parcel.parent.name} {parcel.name}")
    return work()


def _help(home: Path, store: Store) -> None:
    for number in count():
        names = STOP
        with suppress(RuntimeError):  # The store may have gone with the first process.
            store.wait([f"order{number}"], PATIENCE)
            names = store.get(f"order{number}").decode()
        if names == STOP:
            return
        from hybrid.cluster.parcels import unpack

        # Anyone nearby can write to the store, so it may name nothing outside `home`.
        unpack(home.joinpath(*re.findall(r"\w+", names)))()


def _join() -> Store:
    if os.environ["WORLD_SIZE"] == os.environ["LOCAL_WORLD_SIZE"]:
        loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
        os.environ.setdefault("GLOO_SOCKET_IFNAME", loopback)
    if has_gpu := torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    store, rank, size = next(rendezvous("env://"))
    # The store outlives a process, and run.sh starts one for each stage.
    store = PrefixStore(f"hybrid{store.add(f'joined{rank}', 1)}", store)
    backend = "cpu:gloo,cuda:nccl" if has_gpu else "gloo"
    distributed.init_process_group(backend, None, PATIENCE, size, rank, store)
    return store


@contextmanager
def joined(exp: Path) -> Iterator[bool]:
    """True in the first process. The others get false, once they have helped it to the end."""
    global _leader
    store = _join()
    with ExitStack() as stack:
        stack.callback(distributed.destroy_process_group)
        if distributed.get_rank():
            _help(exp / PRIVATE, store)
            yield False
            return
        _leader = _Leader(exp / PRIVATE, store, stack)
        try:
            yield True
        finally:
            _leader.order(STOP)
            _leader = None
