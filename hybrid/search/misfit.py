"""Telling the transcripts that do not match their audio."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hybrid.arrays import Floats, Ints, bounds_of
from hybrid.features.utterances import Utterances
from hybrid.graph.hmms import add_transition_costs, phone_loop
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import SILENCE
from hybrid.lang.tokeniser import Token
from hybrid.parallel import map_shards
from hybrid.search.align import BEAMS, Aligner, Texts
from hybrid.search.beam import Search, Weights
from hybrid.search.scores import AcousticModel
from hybrid.settings import BeamOptions

TOO_BAD = 0.6
CONTROLS = 100
CONTROL_FRAMES = 30_000
"""Long utterances need fewer controls to add up to this, though not under a fifth of them."""
FEWEST_CONTROLS = 5
LEAST_SPEECH_FRAMES = 30
BATCH_FRAMES, BATCH_SHARE = 80_000, 0.1
"""The suspects checked at a time: the lesser of this much speech, and this share of it."""
LOOP_BEAM = BeamOptions(beam=3)
WIDE = BEAMS[-1:]


def _swapped(texts: Texts, features: Utterances) -> Texts:
    """For a sample of the utterances, the transcript of the next shorter one that differs."""
    order = [i for i in np.argsort(features.lengths, kind="stable").tolist() if texts[i]]
    wanted = np.clip(CONTROL_FRAMES // max(features.lengths.mean(), 1), CONTROLS // 5, CONTROLS)
    swapped: list[Sequence[Token] | None] = [None] * len(texts)
    for place in range(1, len(order), 1 + len(order) // int(wanted)):
        shorter = (texts[order[k]] for k in range(place - 1, -1, -1))
        swapped[order[place]] = next((t for t in shorter if t != texts[order[place]]), None)
    return swapped


@dataclass(frozen=True)
class _Judge:
    hmm: Hmm
    model: AcousticModel
    pronouncer: Pronouncer
    features: Utterances
    texts: Texts

    def _losses(self, chosen: Ints, texts: Texts, beams: Sequence[BeamOptions]) -> Floats:
        hmm, model, features = self.hmm, self.model, self.features.subset(chosen)
        loop = add_transition_costs(phone_loop(hmm), hmm)

        def decode_freely(shard: range) -> list[tuple[float, int]]:
            search = Search(loop, hmm.pdf_of)
            paths = (search.run(model.scores(features[i]), LOOP_BEAM, Weights()) for i in shard)
            is_speech = hmm.phone_of_pdf[hmm.pdf_of] != SILENCE
            return [(path.log_likelihood, int(is_speech[path.alignment].sum())) for path in paths]

        found = map_shards(decode_freely, features.shards(), afar=True)
        best, speech = np.concatenate(list(found)).T
        said = [texts[index] for index in chosen]
        aligner = Aligner(said, features.shards(), self.pronouncer, hmm, beams)
        paths = aligner.paths(hmm, model, features)
        forced = np.array([path.log_likelihood if path else -np.inf for path in paths])
        return np.maximum(best - forced, 0) / np.maximum(speech, LEAST_SPEECH_FRAMES)

    @cached_property
    def _usual_loss(self) -> float | None:
        """Of another's transcript; None if too few can be aligned to tell."""
        swapped = _swapped(self.texts, self.features)
        chosen = np.flatnonzero([text is not None for text in swapped])
        controls = self._losses(chosen, swapped, WIDE) if len(chosen) else np.empty(0)
        controls = controls[np.isfinite(controls)]
        return max(float(np.median(controls)), 1e-3) if len(controls) >= FEWEST_CONTROLS else None

    def misfits(self, chosen: Ints, beams: Sequence[BeamOptions] = BEAMS) -> Floats:
        own, scale = self._losses(chosen, self.texts, beams), self._usual_loss
        return own / scale if scale else np.where(np.isfinite(own), 0, np.inf)

    def most_suspect_first(self, suspicion: Floats) -> Floats:
        found, order = np.zeros(len(suspicion)), np.argsort(-suspicion, kind="stable")
        bounds = bounds_of(self.features.lengths[order])
        batch_of = bounds[:-1] // min(BATCH_FRAMES, 1 + BATCH_SHARE * bounds[-1])
        for batch in np.split(order, 1 + np.flatnonzero(np.diff(batch_of))):
            found[np.sort(batch)] = self.misfits(np.sort(batch))
            if found[batch].max() <= TOO_BAD and np.isfinite(suspicion[batch]).all():
                break
        return found


def misfits(
    hmm: Hmm, model: AcousticModel, pronouncer: Pronouncer, features: Utterances, texts: Texts,
    suspicion: Floats | None = None,
) -> Floats:  # fmt: skip
    """By utterance: 0 for a perfect fit, 1 for that of another's transcript, infinity for none.

    It is the log-likelihood, per frame of speech, that the transcript loses against any phones in
    any order. The scale comes from transcripts swapped on purpose, so it holds even when most are
    wrong and the model has learnt little.

    Given a `suspicion` of each, it takes the most suspect first and stops after a batch that all
    fit. The rest get 0. Those of infinite suspicion are all checked, and are no reason to stop.
    """
    judge = _Judge(hmm, model, pronouncer, features, texts)
    if suspicion is None:
        found = judge.misfits(np.arange(len(features)))
    else:
        found = judge.most_suspect_first(suspicion)
    # The narrow beam can lose a right transcript's path, above all at an unknown word.
    if len(doubted := np.flatnonzero((found > TOO_BAD) & np.isfinite(found))):
        found[doubted] = judge.misfits(doubted, WIDE)
    return found
