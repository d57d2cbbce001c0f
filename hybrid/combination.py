"""One answer from the lattices of one or more systems, which may be rescored on the way."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice
from math import exp
from pathlib import Path

import numpy as np

from hybrid import storage
from hybrid.arrays import Ints
from hybrid.decoder import Decoder, heard_in
from hybrid.errors import HybridError
from hybrid.lang.ngrams import Ngrams
from hybrid.lm.loading import NGRAMS, load_ngrams
from hybrid.lm.rescorer import Rescored, Rescorer
from hybrid.model import member_folders
from hybrid.search.beam import Hypothesis, Weights
from hybrid.search.consensus import ConfusionNetwork, closest_path, least_risk_path
from hybrid.search.lattice import Lattice
from hybrid.search.union import AS_IT_IS, normalised, united
from hybrid.transcript import Alternative, HeardWord

NEURAL = "neural"


@dataclass(frozen=True)
class Blend:
    """What a combination chooses on dev."""

    scale: float = 1.0
    """Of every cost. Less makes each system less sure of its own favourite."""
    lm_factor: float = 1.0
    added_penalty: float = 0.0
    """These two change each system's own weights, to suit the new language models."""
    neural_share: float = 0.5
    """Of a sentence's log probability. The n-gram has the rest."""

    def posteriors(self, found: Rescored) -> Lattice:
        lattice, own = found.lattice, found.weights
        weights = Weights(own.lm_weight * self.lm_factor, own.word_penalty + self.added_penalty)
        costs = lattice.costs(weights)
        costs[lattice.first_in[-2] :] -= self.neural_share * found.gains
        return normalised(lattice, self.scale * costs)


def stored_blend(folder: Path) -> Blend:
    if not member_folders(folder):
        return Blend()
    with storage.reading(path := folder / "tuning/tuning.json"):
        return Blend(**storage.load_json(path))


def language_models(folder: Path) -> list[Path]:
    """Those that a combination rescores with."""
    return [path for path in (folder / NGRAMS, folder / NEURAL) if path.exists()]


def own_ngrams(folder: Path) -> Ngrams:
    """Those in a model's graph."""
    if not (path := folder / "lm" / NGRAMS).exists():
        raise HybridError(
            f"{folder}: it lacks the n-gram of its graph, which rescoring takes off; "
            "run its stage again, or give one with --lm"
        )
    return load_ngrams(path)


def borrowed_spans(words: list[int], others: list[int], spans: Ints, end: int) -> Ints:
    """Frames for `words`, from the `spans` of `others` in an utterance of `end` frames.

    Where the two differ, words share the time equally. One that has no match takes the pause
    that it falls in, and the later half of the word before.
    """
    result, spans = np.zeros((len(words), 2), np.int64), spans[: len(others)]
    matcher = SequenceMatcher(None, words, others[: len(spans)], autojunk=False)
    for _, first, stop, low, high in matcher.get_opcodes():
        if stop - first == high - low:
            result[first:stop] = spans[low:high]
        elif stop > first:
            if high > low:
                ends = spans[low, 0], spans[high - 1, 1]
            else:
                middle = result[first - 1].sum() // 2 if first else 0
                result[max(first - 1, 0), 1] = middle
                ends = middle, spans[low, 0] if low < len(spans) else end
            edges = np.linspace(*ends, stop - first + 1)
            result[first:stop] = np.column_stack([edges[:-1], edges[1:]])
    return result


@dataclass(frozen=True)
class Verdict:
    """On one utterance."""

    parts: list[tuple[Decoder, Lattice]]
    """Each system that has a say, and its normalised lattice."""
    lattice: Lattice
    """Their union."""
    network: ConfusionNetwork
    """Around the words of least risk, which no one system need have heard."""


@dataclass(frozen=True)
class Combination:
    members: Sequence[Decoder]
    rescorer: Rescorer | None
    blend: Blend
    strict: bool = False
    """True if the words must be a whole sentence of the graph."""

    @property
    def words(self) -> list[str]:
        return self.members[0].words

    def rescored(self, found: list[Rescored]) -> list[Rescored]:
        """From each member's lattice of one utterance."""
        return self.rescorer(found) if self.rescorer else found

    def verdict(self, found: list[Rescored]) -> Verdict:
        parts = [
            (member, self.blend.posteriors(each))
            for member, each in zip(self.members, found, strict=True)
            if each.lattice.complete or not self.strict
        ]
        union = united([lattice for _, lattice in parts])
        if self.strict:
            words = least_risk_path(union, AS_IT_IS).words
            return Verdict(parts, union, ConfusionNetwork.around(union, words, AS_IT_IS))
        return Verdict(parts, union, ConfusionNetwork.of_least_risk(union, AS_IT_IS))

    def heard_words(self, verdict: Verdict, start: float = 0) -> list[HeardWord]:
        """Timed by the system that has the path most like them."""
        words = verdict.network.words

        def likeness(offer: tuple[Decoder, Hypothesis]) -> tuple[float, float]:
            matcher = SequenceMatcher(None, words.tolist(), offer[1].words.tolist(), autojunk=False)
            return matcher.ratio(), -offer[1].graph_cost

        offers = ((member, closest_path(own, words, AS_IT_IS)) for member, own in verdict.parts)
        member, path = max(offers, key=likeness)
        end = member.model.topology.frames_in(path.alignment)
        spans = borrowed_spans(words.tolist(), path.words.tolist(), member.word_spans(path), end)
        return heard_in(verdict.network, self.words, spans, start)

    def alternatives(self, verdict: Verdict, most: int) -> list[Alternative]:
        """The likeliest of each system's `most` likeliest, by their mean posterior."""
        lattices, chances = [lattice for _, lattice in verdict.parts], {}
        for best in (p for each in lattices for p in islice(each.best_paths(AS_IT_IS), most)):
            if (text := " ".join(self.members[0].names(best.words))) not in chances:
                paths = (closest_path(each, best.words, AS_IT_IS) for each in lattices)
                total = sum(
                    exp(-p.graph_cost) for p in paths if np.array_equal(p.words, best.words)
                )
                chances[text] = min(1.0, total / len(lattices))
        return [Alternative(*item) for item in sorted(chances.items(), key=lambda i: -i[1])[:most]]
