"""Results in the shape of Vosk's messages."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from hybrid.dialing.decision import Call, Candidate
from hybrid.serve.finals import Final, status_of
from hybrid.serve.options import Options
from hybrid.transcript import Word, text_of

Message = dict[str, Any]

TOKENS = {"ambiguous": "[ambiguous]", "no-match": "[unk]", "no-input": "[noinput]"}
"""Asterisk goes on listening until `text` is not empty."""
ERROR = "[error]"
MOST_CANDIDATES = 20
"""A given name alone can fit hundreds of contacts, and Asterisk takes only small frames."""

encoded = json.JSONEncoder(ensure_ascii=False).encode


def partial_message(words: Sequence[Word]) -> Message:
    return {"partial": text_of(words)}


def error_message(error: Exception) -> Message:
    return {"error": str(error), "text": ERROR}


def _timed(final: Final) -> list[Message]:
    """The dialer has one confidence for the whole request."""
    if isinstance(final, Call):
        confidences = [final.confidence] * len(final.words)
    else:
        confidences = [round(word.confidence, 4) for word in final.words]
    return [
        {"conf": confidence, "start": word.start, "end": word.end, "word": word.word}
        for word, confidence in zip(final.words, confidences, strict=True)
    ]


def _rival(candidate: Candidate, options: Options) -> Message:
    text = candidate.number if options.gives_number else candidate.contact or candidate.number
    return asdict(candidate) | {"text": text}


def _ranked(final: Final, text: str, options: Options) -> list[Message]:
    """The first says what `text` would, so a client that takes it dials nothing doubtful."""
    if isinstance(final, Call):
        rivals = [_rival(candidate, options) for candidate in final.alternatives[:MOST_CANDIDATES]]
        return [{"confidence": final.confidence, "text": text}, *rivals]
    chances = {each.text: round(each.probability, 4) for each in final.alternatives}
    best = {"confidence": chances.pop(final.text, 0), "text": text}
    return [best, *({"confidence": p, "text": words} for words, p in chances.items() if words)]


def final_message(final: Final, options: Options, is_blank: bool = False) -> Message:
    """`is_blank` leaves out the token for no input."""
    status, message = status_of(final), dict[str, Any]()
    text = "" if is_blank else TOKENS.get(status, final.text)
    if isinstance(final, Call):
        message = {name: getattr(final, name) for name in ("contact", "number", "label")}
        message["confidence"] = final.confidence
        message["alternatives"] = list(map(asdict, final.alternatives[:MOST_CANDIDATES]))
        text = final.number if options.gives_number and final.number else text
    # Vosk's clients take a `result` to mean that its words were recognised.
    timed = _timed(final) if status == "match" else []
    message = {"text": text, "status": status, "heard": final.text} | message
    if options.alternatives:
        ranked = _ranked(final, text, options)[: options.alternatives]
        if options.words:
            ranked = [each | {"result": [] if n else timed} for n, each in enumerate(ranked)]
        return message | {"alternatives": ranked}
    return message | {"result": timed} if timed and options.words else message
