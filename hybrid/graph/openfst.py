"""Passing transducers to and from kaldifst, by OpenFst's binary files: faster than arc by arc."""

import struct
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import kaldifst
import numpy as np

from hybrid.arrays import owners
from hybrid.errors import HybridError
from hybrid.graph.fst import ARC, Fst

OpenFst = Any
"""A `kaldifst.StdVectorFst`."""

_MAGIC = 2125659606
_VERSION = 2
_EXPANDED_AND_MUTABLE = 3
_SIZES = struct.Struct("<iiQqqq")
"""Version, flags, properties, start, states, arcs."""
_CONST_STATE = np.dtype([("final", "<f4"), ("first", "<u4"), ("arcs", "<u4"), ("epsilons", "2<u4")])


def _preamble(container: bytes) -> bytes:
    names = (struct.pack("<i", len(name)) + name for name in (container, b"standard"))
    return struct.pack("<i", _MAGIC) + b"".join(names)


def write_openfst(fst: Fst, path: Path) -> None:
    """Writes the vector format: for each state, its final cost, a 64-bit count, and its arcs."""
    states, arcs = fst.num_states, len(fst.arcs)
    body = np.zeros(3 * states + 4 * arcs, "<i4")
    heads = 3 * np.arange(states) + 4 * fst.first_arc[:-1].astype(np.int64)
    body[heads], body[heads + 1] = fst.final.view("<i4"), np.diff(fst.first_arc)
    is_arc = np.ones(len(body), bool)
    is_arc[heads[:, None] + np.arange(3)] = False
    body[is_arc] = fst.arcs.view("<i4")
    sizes = _SIZES.pack(_VERSION, 0, _EXPANDED_AND_MUTABLE, fst.start, states, arcs)
    path.write_bytes(_preamble(b"vector") + sizes + body.tobytes())


def to_kaldifst(fst: Fst) -> OpenFst:
    with TemporaryDirectory() as folder:
        write_openfst(fst, path := Path(folder, "vector.fst"))
        return kaldifst.StdVectorFst.read(str(path))


def from_kaldifst(fst: OpenFst) -> Fst:
    with TemporaryDirectory() as folder:
        if not fst.write(str(path := Path(folder, "vector.fst"))):
            raise HybridError(f"{path}: it cannot be written; make room, or set TMPDIR elsewhere")
        return _from_vector(memoryview(path.read_bytes())[len(_preamble(b"vector")) :])


def _from_const(data: memoryview) -> Fst:
    *_, start, num_states, num_arcs = _SIZES.unpack_from(data)
    states = np.frombuffer(data, _CONST_STATE, num_states, _SIZES.size)
    arcs = np.frombuffer(data, ARC, num_arcs, _SIZES.size + states.nbytes)
    if states["arcs"].sum() != num_arcs:
        raise ValueError
    return Fst.from_arcs(start, states["final"], owners(states["arcs"].astype(np.int64)), arcs)


def _from_vector(data: memoryview) -> Fst:
    start = _SIZES.unpack_from(data)[3]
    body = np.frombuffer(data, "<u4", offset=_SIZES.size)
    heads, at = [], 0
    while at < len(body):
        heads.append(at)
        at += 3 + 4 * body.item(at + 1)
    if at != len(body) or len(heads) != _SIZES.unpack_from(data)[4]:
        raise ValueError
    final, sizes, _ = body[fields := np.add.outer(np.arange(3), heads)]
    arcs = np.delete(body, fields).view(ARC)
    return Fst.from_arcs(start, final.view("<f4"), owners(sizes.astype(np.int64)), arcs)


def read_openfst(path: Path) -> Fst:
    """A file from elsewhere. Its numbers are checked, since OpenFst and search both trust them."""
    data = memoryview(path.read_bytes())
    for container, read in (b"const", _from_const), (b"vector", _from_vector):
        if data[: len(preamble := _preamble(container))] == preamble:
            with suppress(ValueError, IndexError, OverflowError, struct.error):
                fst = read(data[len(preamble) :])
                named = np.append(fst.arcs["target"], fst.start)
                costs = np.append(fst.arcs["cost"], fst.final)
                if 0 <= named.min() <= named.max() < fst.num_states and (costs > -np.inf).all():
                    return fst
            raise HybridError(f"{path}: the file is damaged, or holds symbol tables or padding")
    raise HybridError(f"{path}: expected a binary OpenFst file, const or vector, of standard arcs")
