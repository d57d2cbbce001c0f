"""Features on disk: bare frames in a file for each shard, and an index of the utterances."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybrid import storage
from hybrid.arrays import Floats, Ints
from hybrid.features.utterances import Utterances

FRAMES, INDEX = "frames{}.f32", "index.npz"
NUMBER = np.dtype("<f4")


class Place(NamedTuple):
    file: int
    start: int
    length: int


@dataclass(frozen=True)
class Index:
    files: Ints
    starts: Ints
    lengths: Ints
    """(utterances,), in frames."""
    speakers: Ints
    dim: int


@contextmanager
def appending(folder: Path, number: int) -> Iterator[Callable[[Floats], Place]]:
    """Gives a function that stores frames in the file of this number, and says where they went."""
    stored = 0

    def append(frames: Floats) -> Place:
        nonlocal stored
        file.write(frames.astype(NUMBER, copy=False).tobytes())
        stored += len(frames)
        return Place(number, stored - len(frames), len(frames))

    with storage.replacing(folder / FRAMES.format(number)) as draft, draft.open("wb") as file:
        yield append


def write_index(folder: Path, places: list[Place], speakers: Ints, dim: int) -> None:
    files, starts, lengths = np.array(places, int).reshape(-1, 3).T.copy()
    storage.save(folder / INDEX, Index(files, starts, lengths, speakers, dim))


def read_index(folder: Path) -> Index:
    return storage.load(folder / INDEX, Index)


def open_features(folder: Path) -> Utterances:
    """Utterances are read rather than mapped, since mapped pages would pile up in memory."""
    index, folder = read_index(folder), folder.absolute()
    row_bytes = index.dim * NUMBER.itemsize

    def read(number: int) -> Floats:
        frames = np.empty((index.lengths[number], index.dim), NUMBER)
        path = folder / FRAMES.format(index.files[number])
        with storage.reading(path), path.open("rb") as file:
            file.seek(index.starts[number] * row_bytes)
            if file.readinto(frames.ravel().data) < frames.nbytes:
                raise EOFError("it is cut short")
        return frames

    return Utterances.made_by(read, index.lengths, index.speakers)


def save_features(folder: Path, features: Utterances) -> None:
    with appending(folder, 0) as append:
        places = [append(features[number]) for number in range(len(features))]
    write_index(folder, places, features.speakers, features.dim)
