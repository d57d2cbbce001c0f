"""Choosing the LM weight and the word penalty on dev."""

import time
from dataclasses import dataclass
from itertools import product
from math import hypot, log

import numpy as np

from hybrid.arrays import Floats
from hybrid.decoder import Decoded, Decoder, Pass
from hybrid.features.utterances import Utterances
from hybrid.model import Tuning
from hybrid.report.wer import word_errors
from hybrid.search.beam import Weights
from hybrid.search.lattice import Lattice
from hybrid.settings import BeamOptions, DecodeOptions

USUAL = Weights(lm_weight=12.0)
NEAR_RATIO, NEAR_PENALTY = 1.6, 2.5
"""Further than this from the weights that it was made at, a lattice may lack the best sentence."""
MOST_SEARCHES = 3


def best_cell(errors: Floats, distances: Floats) -> int:
    """The flat index of the best cell of a grid, given how far each is from the usual weights.

    Dev sets are small, so neighbours count too, and a cell must save an error for each unit of its
    distance. Otherwise chance picks the far end of a valley, where search is slow.
    """
    padded = np.pad(errors, 1, mode="edge")
    around = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    return int((errors / 2 + around / 8 + distances).argmin())


def _distance(one: Weights, other: Weights) -> float:
    """Up to 1 is near."""
    ratio = log(one.lm_weight / other.lm_weight) / log(NEAR_RATIO)
    return hypot(ratio, (one.word_penalty - other.word_penalty) / NEAR_PENALTY)


@dataclass(frozen=True)
class Sweep:
    """One pass over dev, as a decode with the weights that were chosen would be."""

    searched: Weights
    decoded: Decoded
    seconds: float
    """Without the time spent in choosing."""
    rates: dict[Weights, float]


@dataclass(frozen=True)
class Tuned:
    tuning: Tuning
    sweeps: list[Sweep]

    def table(self) -> list[str]:
        return ["pass\tlm_weight\tword_penalty\twer"] + [
            f"{label}\t{cell.lm_weight}\t{cell.word_penalty}\t{rate:.2f}"
            for label, sweep in zip(["first", "adapted"], self.sweeps, strict=False)
            for cell, rate in sweep.rates.items()
        ]


class _Tuner:
    def __init__(
        self, decoder: Decoder, references: list[list[str]], options: DecodeOptions
    ) -> None:
        self.decoder, self.references, self.options = decoder, references, options
        self.beam = BeamOptions(options.beam, options.max_active)
        axes = sorted(set(options.lm_weights)), sorted(set(options.word_penalties))
        self.grid = [Weights(*cell) for cell in product(*axes)]
        self.distances = np.reshape([_distance(c, USUAL) for c in self.grid], (len(axes[0]), -1))

    def _errors(self, lattices: list[Lattice]) -> Floats:
        """By cell, the word errors of the best paths."""
        errors = np.zeros(len(self.grid))
        for lattice, said in zip(lattices, self.references, strict=True):
            sentences, choices = lattice.best_words(self.grid)
            heard = (tuple(self.decoder.names(words)) for words in sentences)
            errors += np.array([word_errors(tuple(said), words) for words in heard])[choices]
        return errors

    def sweep(self, turn: Pass, start: Weights, started: float) -> Sweep:
        """Searches near `start`, and again at the best cell for as long as that is far off."""
        preparing, tried = time.perf_counter() - started, list[Weights]()
        best = min(self.grid, key=lambda cell: _distance(cell, start))
        while len(tried) < MOST_SEARCHES and (not tried or _distance(best, tried[-1]) > 1):
            tried.append(best)
            started = time.perf_counter()
            lattices = self.decoder.lattices(turn, self.beam, best, self.options.lattice_beam)
            searching, errors = time.perf_counter() - started, self._errors(lattices)
            best = self.grid[best_cell(errors.reshape(self.distances.shape), self.distances)]
        started = time.perf_counter()
        decoded = Decoded.picked(lattices, best, self.options.mbr)
        seconds = preparing + searching + time.perf_counter() - started
        rates = 100 * errors / max(sum(map(len, self.references)), 1)
        return Sweep(tried[-1], decoded, seconds, dict(zip(self.grid, rates.tolist(), strict=True)))


def tune(
    decoder: Decoder, dev: Utterances, references: list[list[str]], options: DecodeOptions
) -> Tuned:
    tuner, started = _Tuner(decoder, references, options), time.perf_counter()
    turn = decoder.first_pass(dev)
    sweeps = [first := tuner.sweep(turn, USUAL, started)]
    if decoder.model.adapted_gmm:
        started = time.perf_counter() - first.seconds
        turn = decoder.adapted_pass(turn, first.decoded.lattices, tuner.beam, first.searched)
        sweeps.append(tuner.sweep(turn, first.searched, started))
    picking = first.decoded.weights, sweeps[-1].decoded.weights
    searching = first.searched, sweeps[-1].searched
    return Tuned(
        Tuning(tuner.beam, *picking, *searching, options.lattice_beam, options.mbr), sweeps
    )
