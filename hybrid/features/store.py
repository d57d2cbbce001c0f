"""Features on disk: bare frames in one file, and an index of where each utterance lies in it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hybrid import storage
from hybrid.arrays import Floats, Ints
from hybrid.features.utterances import Utterances

FRAMES, INDEX = "frames.f32", "index.npz"
NUMBER = np.dtype("<f4")


@dataclass(frozen=True)
class Index:
    starts: Ints
    lengths: Ints
    """(utterances,), in frames."""
    speakers: Ints
    dim: int


@contextmanager
def appending(folder: Path) -> Iterator[Callable[[Floats], range]]:
    """Gives a function that any thread may call to store frames, and that says where they went."""
    lock, stored = threading.Lock(), 0

    def append(frames: Floats) -> range:
        nonlocal stored
        with lock:
            file.write(frames.astype(NUMBER, copy=False).tobytes())
            stored += len(frames)
            return range(stored - len(frames), stored)

    with (folder / FRAMES).open("wb") as file:
        yield append


def read_index(folder: Path) -> Index:
    return storage.load(folder / INDEX, Index)


def open_features(folder: Path) -> Utterances:
    """Utterances are read rather than mapped, since mapped pages would pile up in memory."""
    index, path = read_index(folder), folder / FRAMES
    row_bytes = index.dim * NUMBER.itemsize

    def read(number: int) -> Floats:
        frames = np.empty((index.lengths[number], index.dim), NUMBER)
        with storage.reading(path), path.open("rb") as file:
            file.seek(index.starts[number] * row_bytes)
            if file.readinto(frames.ravel().data) < frames.nbytes:
                raise EOFError("it is cut short")
        return frames

    return Utterances.made_by(read, index.lengths, index.speakers)


def save_features(folder: Path, features: Utterances) -> None:
    with appending(folder) as append:
        for number in range(len(features)):
            append(features[number])
    index = Index(features.bounds[:-1], features.lengths, features.speakers, features.dim)
    storage.save(folder / INDEX, index)
