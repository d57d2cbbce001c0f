"""Telling the transcripts that do not match their audio."""

from collections.abc import Sequence

import numpy as np

from hybrid.arrays import Floats
from hybrid.features.utterances import Utterances
from hybrid.graph.hmms import add_transition_costs, phone_loop
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import SILENCE
from hybrid.lang.tokeniser import Token
from hybrid.parallel import map_shards
from hybrid.search.align import Aligner
from hybrid.search.beam import Search, Weights
from hybrid.search.scores import AcousticModel
from hybrid.settings import BeamOptions

TOO_BAD = 0.6
CONTROLS = 100
FEWEST_CONTROLS = 5
LEAST_SPEECH_FRAMES = 30
LOOP_BEAM = BeamOptions(beam=3)

Texts = Sequence[Sequence[Token] | None]


def _swapped(texts: Texts, features: Utterances) -> Texts:
    """For a sample of the utterances, the transcript of the next shorter one that differs."""
    order = [i for i in np.argsort(np.diff(features.bounds), kind="stable").tolist() if texts[i]]
    swapped: list[Sequence[Token] | None] = [None] * len(texts)
    for place in range(1, len(order), 1 + len(order) // CONTROLS):
        shorter = (texts[order[k]] for k in range(place - 1, -1, -1))
        swapped[order[place]] = next((t for t in shorter if t != texts[order[place]]), None)
    return swapped


def misfits(
    hmm: Hmm, model: AcousticModel, pronouncer: Pronouncer, features: Utterances, texts: Texts
) -> Floats:
    """By utterance: 0 for a perfect fit, 1 for that of another's transcript, infinity for none.

    It is the log-likelihood, per frame of speech, that the transcript loses against any phones in
    any order. The scale comes from transcripts swapped on purpose, so it holds even when most are
    wrong and the model has learnt little.
    """
    loop = add_transition_costs(phone_loop(hmm), hmm)

    def decode_freely(shard: range) -> list[tuple[float, int]]:
        search = Search(loop, hmm.pdf_of)
        paths = (search.run(model.scores(features[i]), LOOP_BEAM, Weights()) for i in shard)
        is_speech = hmm.phone_of_pdf[hmm.pdf_of] != SILENCE
        return [(path.log_likelihood, int(is_speech[path.alignment].sum())) for path in paths]

    best, speech = np.concatenate(list(map_shards(decode_freely, features.shards()))).T

    def losses(these: Texts) -> Floats:
        paths = Aligner(these, features.shards(), pronouncer, hmm).paths(hmm, model, features)
        forced = np.array([path.log_likelihood if path else -np.inf for path in paths])
        return np.maximum(best - forced, 0) / np.maximum(speech, LEAST_SPEECH_FRAMES)

    own, controls = losses(texts), losses(_swapped(texts, features))
    controls = controls[np.isfinite(controls)]
    if len(controls) < FEWEST_CONTROLS:
        return np.where(np.isfinite(own), 0, np.inf)
    return own / max(float(np.median(controls)), 1e-3)
