"""STM references and CTM hypotheses, and which segment each timed word belongs to."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybrid.errors import HybridError
from hybrid.problems import Problems
from hybrid.report.markup import Alternation, Wording, WordingBuilder, parse_wording, plain_word

Lines = list[tuple[int, str]]
Channel = tuple[str, str]
"""A recording and one of its channels."""

_IGNORED = re.compile("ignore_time_segment_in_scoring|ignoretimesegmentinscoring")
_STM_FIELDS = "a recording, a channel, a speaker, a start, an end and then the words"
_CTM_FIELDS = "a recording, a channel, a start, a duration, one word and perhaps a confidence"


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    """Rounded to float32 as in sclite, which settles where a word right on the edge goes."""
    said: Wording | None
    """None where nothing is to be scored."""


class TimedWord(NamedTuple):
    start: float
    middle: float
    heard: str | Alternation


def _number(field: str) -> float:
    try:
        return float(field)
    except ValueError:
        return math.nan


def _seconds(field: str, where: str) -> float:
    if not abs(seconds := _number(field)) < 1e30:
        raise HybridError(f'{where}: "{field}" is not a time; write seconds, such as 1.25')
    return seconds


def _segment(line: str, where: str) -> tuple[Channel, Segment]:
    fields = line.split()
    if len(fields) < 5:
        raise HybridError(f"{where}: a line of STM has {_STM_FIELDS}")
    start, end, words = _seconds(fields[3], where), _seconds(fields[4], where), fields[5:]
    if end < start:
        raise HybridError(f"{where}: the segment ends before it starts; STM gives no durations")
    if words and words[0].startswith("<") and ">" not in words.pop(0):
        raise HybridError(f"{where}: write the labels without spaces, such as <o,f0,male>")
    text = " ".join(words).lower()
    said = None if _IGNORED.search(text) else parse_wording(text, where)
    return (fields[0], fields[1]), Segment(start, float(np.float32(end)), said)


def read_stm(path: Path, lines: Lines, problems: Problems) -> dict[Channel, list[Segment]]:
    channels = defaultdict(list)
    for number, line in lines:
        with problems.caught():
            channel, segment = _segment(line, f"{path}:{number}")
            channels[channel].append(segment)
    return dict(channels)


def _ctm_fields(line: str, where: str) -> list[str]:
    """Later evaluations added a type and a speaker after the confidence."""
    fields = line.split()
    confidence = fields[5] if len(fields) > 5 else "NA"
    is_number = math.isfinite(_number(confidence.replace(",", ".")))
    if len(fields) < 5 or not (is_number or confidence.lower() in ("na", "<na>", "nan", "-inf")):
        raise HybridError(f"{where}: a line of CTM has {_CTM_FIELDS}")
    return fields[:5]


def _timed_word(fields: list[str], where: str) -> TimedWord:
    start, duration = _seconds(fields[2], where), _seconds(fields[3], where)
    if duration < 0:
        raise HybridError(f"{where}: a duration cannot be negative")
    return TimedWord(start, start + duration / 2, plain_word(fields[4].lower()))


def _timed_alternation(path: Path, lines: Iterator[tuple[int, str]], opened: str) -> TimedWord:
    """Reads on to `<ALT_END>`. The alternation goes wherever its latest word would."""
    builder, words = WordingBuilder(), []
    marks = {"<alt_begin>": builder.open, "<alt>": builder.divide, "<alt_end>": builder.close}
    builder.open(opened)
    for number, line in lines:
        where = f"{path}:{number}"
        fields = _ctm_fields(line, where)
        if mark := marks.get(fields[4].lower()):
            mark(where)
        else:
            words.append(_timed_word(fields, where))
            builder.add(words[-1].heard)
        if not builder.depth:
            break
    (alternation,) = builder.finish(opened)
    return TimedWord(min(w.start for w in words), max(w.middle for w in words), alternation)


def read_ctm(path: Path, lines: Lines, problems: Problems) -> dict[Channel, list[TimedWord]]:
    channels, unread = defaultdict(list), iter(lines)
    for number, line in unread:
        where = f"{path}:{number}"
        with problems.caught():
            fields = _ctm_fields(line, where)
            if fields[4].lower() == "<alt_begin>":
                word = _timed_alternation(path, unread, where)
            elif fields[4].lower() in ("<alt>", "<alt_end>"):
                raise HybridError(f"{where}: {fields[4]} needs an <ALT_BEGIN> before it")
            else:
                word = _timed_word(fields, where)
            channels[fields[0], fields[1]].append(word)
    return dict(channels)


def in_order(words: list[TimedWord]) -> list[TimedWord]:
    return sorted(words, key=lambda word: word.start)


def share_out(segments: list[Segment], words: list[TimedWord]) -> list[tuple[Wording, Wording]]:
    """Each scored segment's words, said and heard.

    A segment takes words until one's middle reaches its end, and the last takes all that are left.
    """
    segments = sorted(segments, key=lambda segment: segment.start)
    shares: list[Wording] = [[] for _ in segments]
    taker = 0
    for word in in_order(words):
        while word.middle >= segments[taker].end and taker + 1 < len(segments):
            taker += 1
        shares[taker].append(word.heard)
    return [
        (s.said, heard) for s, heard in zip(segments, shares, strict=True) if s.said is not None
    ]
