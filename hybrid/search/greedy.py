"""Greedy search: the likeliest unit every time, with no lexicon and no language model."""

import numpy as np

from hybrid.graph.topology import POSTERIOR_SCALE, id_of, unit_of
from hybrid.hmm.model import STAY
from hybrid.lang.units import BLANK
from hybrid.search.joint import MOST_UNITS, Joint
from hybrid.search.scores import Scores


class GreedySearch:
    """Of one utterance, which `advance` takes block by block."""

    def __init__(self) -> None:
        self.alignment: list[int] = []
        self.log_posteriors: list[float] = []
        """Of each id."""

    def advance(self, scores: Scores) -> None:
        raise NotImplementedError


class GreedyCtc(GreedySearch):
    def advance(self, scores: Scores) -> None:
        units = scores.table.argmax(axis=1)
        before = unit_of(np.array(self.alignment[-1])) if self.alignment else BLANK
        self.alignment += (id_of(units) + STAY * (np.diff(units, prepend=before) == 0)).tolist()
        self.log_posteriors += (scores.table.max(axis=1) / POSTERIOR_SCALE).tolist()


class GreedyTransducer(GreedySearch):
    def __init__(self, joint: Joint) -> None:
        super().__init__()
        self._joint, self._units, self._prediction = joint, tuple[int, ...](), joint.after(())

    def advance(self, scores: Scores) -> None:
        for encoding in scores.table:
            for count in range(MOST_UNITS + 1):
                row = self._joint.log_posteriors(encoding, self._prediction)
                unit = int(row.argmax()) if count < MOST_UNITS else BLANK
                self.alignment.append(int(id_of(unit)))
                self.log_posteriors.append(float(row[unit]))
                if unit == BLANK:
                    break
                self._units += (unit,)
                self._prediction = self._joint.after(self._units)
