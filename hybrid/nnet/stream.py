"""A network that takes frames as they come, and carries its state from block to block."""

from dataclasses import dataclass

import numpy as np
import onnxruntime

from hybrid.arrays import Floats
from hybrid.settings import NetworkOptions

UNENDED = 1 << 62


@dataclass(frozen=True)
class Timing:
    """In frames."""

    lags: list[int]
    """How late the input of each layer with margins is, and last, how late the output is."""
    block: int
    """The network takes a multiple of this at a time."""


class NetworkStream:
    """However the frames of a recording are divided, the rows that come out are the same."""

    def __init__(
        self, session: onnxruntime.InferenceSession, options: NetworkOptions, timing: Timing
    ) -> None:
        self._session, self._options, self._block = session, options, timing.block
        self._lags, self._lag = np.array(timing.lags[:-1]), timing.lags[-1]
        self._states = {
            state.name: np.zeros(state.shape, np.float32) for state in session.get_inputs()[2:]
        }
        self._no_rows = np.empty((0, session.get_outputs()[0].shape[2]), np.float32)
        # Blocks start early, so that those which come out start on a multiple of their size.
        self._start = -(-self._lag % self._block)
        self._pending = np.zeros((-self._start, options.inputs), np.float32)

    def inputs(self, frames: Floats, end: int = UNENDED) -> dict[str, Floats]:
        """For whole blocks. Each layer takes zeros for what lies outside the recording."""
        times = np.arange(self._start, self._start + len(frames))[:, None] - self._lags
        inside = ((times >= 0) & (times < end)).astype(np.float32)
        by_step = 1, len(frames) // self._options.stride, self._options.stride, -1
        return {"fbank": frames.reshape(by_step), "inside": inside.reshape(by_step), **self._states}

    def _run(self, frames: Floats, end: int) -> Floats:
        whole = len(frames) - len(frames) % self._block
        frames, self._pending = frames[:whole], frames[whole:]
        if not whole:
            return self._no_rows
        rows, *states = self._session.run(None, self.inputs(frames, end))
        self._states = dict(zip(self._states, states, strict=True))
        first, step = self._start - self._lag, self._options.step_frames
        self._start += whole
        return rows[0, max(0, -first) // step : -((first - end) // step)]

    def feed(self, frames: Floats) -> Floats:
        """The rows that `frames` (frames, inputs) complete."""
        return self._run(np.concatenate([self._pending, frames]), UNENDED)

    def finish(self, frames: Floats | None = None) -> Floats:
        """All the remaining rows, perhaps after some last frames. It ends the stream."""
        frames = self._pending if frames is None else np.concatenate([self._pending, frames])
        beyond = self._lag + -(len(frames) + self._lag) % self._block
        return self._run(np.pad(frames, ((0, beyond), (0, 0))), self._start + len(frames))
