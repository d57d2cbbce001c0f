"""The phones of Kaldi's alignments."""

from pathlib import Path

import numpy as np

from hybrid.arrays import Ints, Records
from hybrid.errors import HybridError
from hybrid.kaldi.archives import read_labels
from hybrid.kaldi.mdl import read_transitions
from hybrid.kaldi.symbols import read_symbols, split_position

ARCHIVES = "ali.*.gz", "ali.gz", "ali.scp", "ali.ark", "ali.*.ark"
"""The first of these that a folder has is read."""


def _phone_starts(frames: Records) -> Ints:
    """Kaldi puts a state's self-loops after the transition that leaves it, unless told not to."""
    moves = np.flatnonzero(~frames["stays"])
    if not len(moves):
        return np.zeros(min(len(frames), 1), int)
    states, loops = frames[["phone", "state"]], np.flatnonzero(frames["stays"])
    loops_come_last = moves[0] == 0 and (states[loops] == states[loops - 1]).all()
    following = moves[1:] if loops_come_last else moves[:-1] + 1
    return np.append(0, following[frames["ends_phone"][moves[:-1]]])


def read_phone_alignments(ali_dir: Path) -> dict[str, list[tuple[str, int]]]:
    """For each utterance its phones in turn, without marks of position, and the frames of each."""
    archives = next(filter(None, (sorted(ali_dir.glob(name)) for name in ARCHIVES)), None)
    if not archives:
        raise HybridError(f"{ali_dir}: there is no ali.1.gz, ali.scp or ali.ark here")
    transitions = read_transitions(ali_dir / "final.mdl").by_id
    symbols = read_symbols(ali_dir / "phones.txt")
    if not symbols.keys() >= set(transitions["phone"][1:].tolist()):
        raise HybridError(f"{ali_dir / 'phones.txt'}: it lacks some of the phones of final.mdl")
    names = {number: split_position(symbol)[0] for number, symbol in symbols.items()}
    aligned = {}
    for archive in archives:
        for key, ids in read_labels(archive).items():
            if ((ids < 1) | (ids >= len(transitions))).any():
                raise HybridError(f'{archive}: "{key}" was not aligned by the final.mdl beside it')
            starts = _phone_starts(frames := transitions[ids])
            phones = [names[phone] for phone in frames["phone"][starts].tolist()]
            lengths = np.diff(starts, append=len(ids)).tolist()
            aligned[key] = list(zip(phones, lengths, strict=True))
    return aligned
