"""The sets of phones that a tree may ask about, found by clustering."""

import numpy as np

from hybrid.arrays import Bools, Floats
from hybrid.hmm.phones import ALONE, BEGIN, END, INSIDE, POSITIONS

POSITION_SETS = ([BEGIN], [INSIDE], [END], [ALONE], [BEGIN, ALONE], [END, ALONE])


def log_likelihood(moments: Floats, floor: Floats) -> Floats:
    """Of data under its own diagonal Gaussian, up to a term that no split changes.

    The last axis of `moments` is [count, sums of x, sums of x²].
    """
    count = moments[..., :1]
    mean, square = np.split(moments[..., 1:] / np.maximum(count, 1e-10), 2, axis=-1)
    return -0.5 * count[..., 0] * np.log(np.maximum(square - mean**2, floor)).sum(axis=-1)


def _clusters(moments: Floats, floor: Floats) -> list[Bools]:
    """Every set formed while merging, again and again, the two that lose least likelihood."""
    seen = moments[:, 0] > 0
    members, moments = np.eye(len(moments), dtype=bool)[seen], moments[seen]
    found = list(members)
    while len(members) > 2:
        alone = log_likelihood(moments, floor)
        loss = alone[:, None] + alone - log_likelihood(moments[:, None] + moments, floor)
        np.fill_diagonal(loss, np.inf)
        pair = list(divmod(int(loss.argmin()), len(members)))
        found.append(members[pair].any(axis=0))
        members = np.vstack([np.delete(members, pair, axis=0), found[-1]])
        moments = np.vstack([np.delete(moments, pair, axis=0), moments[pair].sum(axis=0)])
    return found


def find_questions(moments: Floats, floor: Floats) -> Bools:
    """Sets (questions, marked phones), from `moments` (states, phones, 1 + 2 dim).

    Each state is clustered apart: phones that begin alike need not end alike.
    """
    by_sound = np.unique([found for state in moments for found in _clusters(state, floor)], axis=0)
    positions = np.arange(moments.shape[1] * POSITIONS) % POSITIONS
    by_position = [np.isin(positions, chosen) for chosen in POSITION_SETS]
    return np.vstack([by_sound.repeat(POSITIONS, axis=1), by_position])
