"""The times of the words and phones of known transcripts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hybrid.arrays import Ints
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.features.utterances import Utterances
from hybrid.gmm.model import speech_pdfs
from hybrid.gmm.transforms import apply_fmllr, estimate_fmllr
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.phones import POSITIONS
from hybrid.lang.tokeniser import Token
from hybrid.model import Model
from hybrid.search.align import Aligner, frame_labels
from hybrid.transcript import Word


@dataclass(frozen=True)
class Phone:
    phone: str
    start: float
    end: float


@dataclass(frozen=True)
class AlignedWord(Word):
    phones: list[Phone]

    def later_by(self, seconds: float) -> "AlignedWord":
        def moved(item: Word | Phone) -> dict[str, float]:
            return {"start": round(item.start + seconds, 3), "end": round(item.end + seconds, 3)}

        phones = [Phone(phone.phone, **moved(phone)) for phone in self.phones]
        return replace(self, phones=phones, **moved(self))  # type: ignore[arg-type]


def _timed(model: Model, alignment: Ints, words: list[str], frames: int) -> list[AlignedWord]:
    edges = np.append(np.flatnonzero(model.hmm.opens_phone[alignment]), len(alignment))
    numbers = model.hmm.marked_phone_of[alignment[edges[:-1]]] // POSITIONS
    edges *= model.hmm.step_frames
    # The last step may lack some frames, and the next piece of a recording starts right after.
    times = (FRAME_SECONDS * edges.clip(max=frames)).round(2).tolist()
    phones = [Phone(model.phones[n], *times[k : k + 2]) for k, n in enumerate(numbers)]
    spans = np.searchsorted(edges, model.hmm.word_spans(alignment))
    return [
        AlignedWord(word, times[first], times[last], phones[first:last])
        for word, (first, last) in zip(words, spans, strict=True)
    ]


def align(
    model: Model, pronouncer: Pronouncer, features: Utterances, texts: Sequence[Sequence[Token]]
) -> list[list[AlignedWord] | None]:
    """Times count from the start of each utterance. None is for one that does not fit its text.

    `features` are those of the model's extractor. A SAT model adapts to each speaker.
    """
    features, model = features.columns(model.extractor.extra_bands), model.front or model
    hmm, heard = model.hmm, model.acoustic.prepare(features)
    aligner = Aligner(texts, features.shards(), pronouncer, hmm)
    paths = aligner.paths(hmm, model.acoustic, heard)
    if gmm := model.adapted_gmm:
        transforms = estimate_fmllr(gmm, heard, heard, speech_pdfs(hmm, frame_labels(paths, heard)))
        paths = aligner.paths(hmm, gmm, apply_fmllr(heard, transforms))
    return [
        _timed(model, path.alignment, path.words, frames) if path else None
        for path, frames in zip(paths, features.lengths.tolist(), strict=True)
    ]
