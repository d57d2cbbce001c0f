"""The dialer's calls and a recogniser's transcripts, as the one kind of result that clients get."""

import re
from dataclasses import replace

from hybrid.activity import has_speech
from hybrid.dialing.decision import Call, Candidate
from hybrid.dialing.policy import EXTENSION
from hybrid.features.live import Pcm
from hybrid.transcript import OTHER, HeardWord, Transcript, joined

Final = Call | Transcript


def status_of(final: Final) -> str:
    if isinstance(final, Call):
        return final.status
    return {"": "no-input", OTHER: "no-match"}.get(final.text, "match")


def with_stray_speech(transcript: Transcript, pcm: bytes, rate: int) -> Transcript:
    """Speech outside a grammar gives no words, as silence does, but a caller is answered anew."""
    if transcript.words or not has_speech(Pcm().samples(pcm), rate):
        return transcript
    return Transcript([[HeardWord(OTHER, 0, 0, 0, [])]], [], {})


def _is_inside(chosen: Call | Candidate) -> bool:
    return bool(chosen.contact or re.fullmatch(EXTENSION, chosen.number or ""))


def without_outside_numbers(call: Call) -> Call:
    """Only contacts and extensions are left, as a caller could ring any number at our cost."""
    kept = list(filter(_is_inside, call.alternatives))
    if _is_inside(call) or (not call.number and kept == call.alternatives):
        return replace(call, alternatives=kept)
    return Call("no-match", call.text, words=call.words)


def merged(first: Transcript, second: Transcript) -> Transcript:
    most = max(len(first.alternatives), len(second.alternatives))
    texts = joined(first.alternatives, second.alternatives, most)
    return Transcript(first.utterances + second.utterances, texts, {})
