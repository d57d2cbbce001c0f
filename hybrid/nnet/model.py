"""A trained network, run by onnxruntime so that recognition needs no torch."""

import json
import zipfile
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import numpy as np
import onnxruntime

from hybrid import storage
from hybrid.arrays import Floats
from hybrid.errors import HybridError
from hybrid.features.utterances import Utterances
from hybrid.nnet.inputs import less_speaker_means, network_input
from hybrid.nnet.stream import NetworkStream, Timing
from hybrid.search.scores import Scores
from hybrid.settings import NetworkOptions

BLOCK_FRAMES = 3000
STREAM_BLOCK_FRAMES = 600


def open_session(
    path: Path, weights: dict[str, onnxruntime.OrtValue] | None = None
) -> onnxruntime.InferenceSession:
    """On one thread. The session borrows `weights`, so they must outlive it."""
    options, contents = onnxruntime.SessionOptions(), path.read_bytes()
    for name, value in (weights or {}).items():
        options.add_initializer(name, value)
    options.log_severity_level = 3  # errors only
    options.intra_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(contents, options, ["CPUExecutionProvider"])
    except Exception:  # onnxruntime's errors share no narrower base
        raise HybridError(f"{path}: the file is damaged") from None


class NetworkModel:
    def __init__(self, path: Path, weights: dict[str, Floats] | None = None) -> None:
        """`weights` take the place of the file's own of those names."""
        self._made_from = path.absolute(), weights
        wrapped = onnxruntime.OrtValue.ortvalue_from_numpy
        self._weights = {name: wrapped(array) for name, array in (weights or {}).items()}
        self._session = open_session(path, self._weights)
        described = self._session.get_modelmeta().custom_metadata_map
        self.options = NetworkOptions(**json.loads(described["options"]))
        if self.options.streams:
            self.timing = Timing(**json.loads(described["timing"]))
        else:
            self._context = int(described["context"])

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A worker opens the file for itself."""
        return type(self), self._made_from

    def prepare(self, features: Utterances, adapted: Utterances | None = None) -> Utterances:
        """`adapted` is the same speech after fMLLR, for a network that takes it."""
        if self.options.features != "fbank":
            if adapted is None:
                raise HybridError(
                    "a network on fMLLR features cannot be used here; pick one on fbank"
                )
            is_beside = self.options.features == "both"
            features = (
                features.columns(0, self.options.mel_bins).beside(adapted) if is_beside else adapted
            )
        features = less_speaker_means(features, self.options)
        return features.map(lambda frames: network_input(frames, self.options))

    def stream(self) -> NetworkStream:
        """For a network that `streams`. It takes what `prepare` gives."""
        return NetworkStream(self._session, self.options, self.timing)

    def inputs(self, frames: Floats) -> dict[str, Floats]:
        """What the ONNX graph takes for some frames at the start of a recording."""
        if not self.options.streams:
            return {"fbank": frames[None]}
        return self.stream().inputs(np.pad(frames, ((0, -len(frames) % self.timing.block), (0, 0))))

    def scores(self, frames: Floats) -> Iterator[Scores]:
        tables = self._streamed(frames) if self.options.streams else self._overlapped(frames)
        return (Scores.known(table) for table in tables if len(table))

    def _streamed(self, frames: Floats) -> Iterator[Floats]:
        stream, cuts = self.stream(), range(STREAM_BLOCK_FRAMES, len(frames), STREAM_BLOCK_FRAMES)
        *blocks, last = np.split(frames, cuts)
        yield from map(stream.feed, blocks)
        yield stream.finish(last)

    def _overlapped(self, frames: Floats) -> Iterator[Floats]:
        """Blocks overlap by the network's context, so they equal one run over the whole.

        A recurrent network's only come close.
        """
        for start in range(0, len(frames), BLOCK_FRAMES):
            before = min(start, self._context)
            block = frames[start - before : start + BLOCK_FRAMES + self._context]
            table = self._session.run(None, self.inputs(block))[0][0]
            count, step = min(BLOCK_FRAMES, len(frames) - start), self.options.step_frames
            yield table[before // step : -(-(before + count) // step)]


def _digest(network: Path) -> str:
    return sha256(network.read_bytes()).hexdigest()


def write_speaker(path: Path, network: Path, weights: dict[str, Floats]) -> None:
    """An npz file, whatever its name: the weights that adaptation changed, and of which network."""
    with storage.replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, network=_digest(network), **weights)


def read_speaker(path: Path, network: Path) -> dict[str, Floats]:
    if not zipfile.is_zipfile(path):
        raise HybridError(f"{path}: expected a file that `hybrid adapt` made")
    weights = storage.load_arrays(path)
    if weights.pop("network", None) != _digest(network):
        raise HybridError(f"{path}: it was not made for {network.parent}; run `hybrid adapt` again")
    return weights
