"""Alignments as Praat TextGrid, CTM and JSON."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from praatio import textgrid

from hybrid import storage
from hybrid.aligning.corpus import Aligned
from hybrid.textfile import write_lines

Interval = tuple[float, float, str]


def _intervals(aligned: Aligned, tier: str) -> list[Interval]:
    if tier == "words":
        return [(word.start, word.end, word.word) for word in aligned.words]
    return [(p.start, p.end, p.phone) for word in aligned.words for p in word.phones]


def _ctm(recordings: dict[str, list[Aligned]], tier: str) -> Iterator[str]:
    for name, parts in sorted(recordings.items()):
        rows = ((a.utterance.clip.channel or 1, *i) for a in parts for i in _intervals(a, tier))
        for channel, start, end, label in sorted(rows):
            yield f"{name} {channel} {start:.3f} {end - start:.3f} {label}"


def _tiers(parts: list[Aligned]) -> dict[str, list[Aligned]]:
    """By the prefix of their names. Praat allows no overlap within a tier."""
    several = len({part.utterance.speaker for part in parts}) > 1
    tiers: dict[str, list[Aligned]] = {}
    for part in sorted((p for p in parts if p.words), key=lambda part: part.words[0].start):
        prefix = f"{part.utterance.speaker} - " if several else ""
        while prefix in tiers and tiers[prefix][-1].words[-1].end > part.words[0].start:
            prefix += "overlapping "
        tiers.setdefault(prefix, []).append(part)
    return tiers


def _write_textgrid(parts: list[Aligned], path: Path) -> None:
    end = max(part.end for part in parts)
    grid = textgrid.Textgrid(0, end)
    for prefix, own in (_tiers(parts) or {"": []}).items():
        for tier in ("words", "phones"):
            intervals = [interval for part in own for interval in _intervals(part, tier)]
            grid.addTier(textgrid.IntervalTier(prefix + tier, intervals, 0, end))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def write_alignments(aligned: list[Aligned], folder: Path) -> None:
    recordings = defaultdict(list)
    for part in aligned:
        recordings[part.utterance.recording].append(part)
    folder.mkdir(parents=True, exist_ok=True)
    taken = set()
    for name, parts in recordings.items():
        stem = re.sub(r'[\\/:*?"<>|]', "_", name)
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        if any(part.end for part in parts):
            _write_textgrid(parts, folder / f"{stem}.TextGrid")
    for tier in ("words", "phones"):
        write_lines(folder / f"{tier}.ctm", _ctm(recordings, tier))
    rows = [
        {
            "id": part.utterance.id,
            "speaker": part.utterance.speaker,
            "recording": part.utterance.recording,
            "file": part.utterance.clip.file,
            "words": list(map(asdict, part.words)),
            "unaligned": part.unaligned,
        }
        for part in aligned
    ]
    storage.save_json(folder / "alignments.json", rows)
