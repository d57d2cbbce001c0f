"""A folder of audio files, each with its transcript in a `.txt` or `.lab` file."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from pathlib import Path

from hybrid.corpus.listing import Listing
from hybrid.corpus.names import Folders, folded, purpose_of, sets_and_speakers, telling
from hybrid.corpus.recordings import AUDIO_SUFFIXES, Recordings, stem_of
from hybrid.errors import HybridError
from hybrid.textfile import numbered_lines

NO_TRANSCRIPT = re.compile(
    r"(readme|l[eé]ame|l[eé]eme|licen[cs]|copying|credits|lexicon|speaker-info|speakers)|lm\b"
    r"|((non)?silence_phones|optional_silence|extra_questions|words|phones|oov)\.",
    re.IGNORECASE,
)
_AUDACITY_LABEL = re.compile(r"(\d+[.,]\d{6})\t(\d+[.,]\d{6})(?:\t(.*))?")
_TIMED_LABEL = re.compile(r"(\d+\.\d+\s+\d+\.\d+|\d+\s+\d{5,})\s+[^\d\s].*")
_SAMPLE_RANGE = re.compile(r"^0 \d{5,} (?=[^\d\s])")


def _stem(file: Path) -> str:
    """`a.wav.txt` goes with `a.wav`, and VCTK's `a.txt` with `a_mic1.flac`."""
    return folded(stem_of(file.stem)).removesuffix("_mic1")


def _grouped(files: list[Path], key: Callable[[Path], Hashable]) -> dict[Hashable, list[Path]]:
    groups = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return groups


def is_transcript(file: Path) -> bool:
    return file.name.lower().endswith((".txt", ".lab"))


def find_pairs(recordings: Recordings) -> dict[Path, list[Path]]:
    """The transcripts of each audio file that has any: beside it, or in a parallel tree."""
    depth = len(recordings.root.parts)
    audio, texts = recordings.audio, list(filter(is_transcript, recordings.files))
    audio_folders = {file.parts[:-1] for file in audio}
    keys: list[Callable[[Path], Hashable]] = [
        lambda file: (file.parts[:-1], _stem(file)),
        lambda file: (tuple(map(folded, telling(file.parts[depth:-1]))), _stem(file)),
        lambda file: (file.parts[-2:-1], _stem(file)),
        _stem,
    ]
    pairs: dict[Path, list[Path]] = {}
    for key in keys:
        if not texts:
            break
        sounds, left = _grouped(audio, key), []
        for name, own in _grouped(texts, key).items():
            found = sounds.get(name, [])
            if (
                len({file.parts[:-1] for file in found}) != 1
                or own[0].parts[:-1] != own[-1].parts[:-1]
            ):
                left += own
                continue
            best = min(found, key=lambda file: AUDIO_SUFFIXES.index(file.suffix.lower()))
            if pairs.setdefault(best, own) is not own:
                left += own
        # Among audio, a transcript whose file is missing must not take another speaker's.
        texts = [file for file in left if file.parts[:-1] not in audio_folders]
    return pairs


def _transcript(path: Path, file: Path) -> Iterator[Listing]:
    """One for the whole file, or one for each label that Audacity exported."""
    lines = dict(numbered_lines(path))
    labels = {number: _AUDACITY_LABEL.fullmatch(line) for number, line in lines.items()}
    if any(labels.values()):
        for number, label in labels.items():
            if lines[number].startswith("\\"):  # The frequencies of the label above.
                continue
            start, end = (
                (float(t.replace(",", ".")) for t in label.group(1, 2)) if label else (0, 0)
            )
            if not label or start >= end:
                raise HybridError(f"{path}:{number}: expected a start, a later end, and a label")
            yield Listing(f"{path}:{number}", label[3] or "", file, start=start, end=end)
    elif len(lines) > 1 and all(map(_TIMED_LABEL.fullmatch, lines.values())):
        raise HybridError(f"{path}:{min(lines)}: the lines start with times; leave only the words")
    else:
        yield Listing(f"{path}:{min(lines, default=1)}", " ".join(lines.values()), file)


def _agreed(texts: list[Path], file: Path) -> list[Listing]:
    first, *others = (list(_transcript(path, file)) for path in texts)
    for path, other in zip(texts[1:], others, strict=True):
        if [one.text.split() for one in other] != [one.text.split() for one in first]:
            raise HybridError(f"{path}:1: it differs from {texts[0].name}; keep one of them")
    return first


def _without_sample_ranges(listings: list[Listing]) -> list[Listing]:
    """TIMIT starts every transcript with its first and last samples: `0 46797 She had...`."""
    if not all(_SAMPLE_RANGE.match(one.text) for one in listings if one.heard and one.text):
        return listings
    return [replace(one, text=_SAMPLE_RANGE.sub("", one.text)) for one in listings]


def read_pair(file: Path) -> list[Listing]:
    """One recording, named by itself."""
    names = {
        f"{stem}{end}".casefold() for stem in (file.stem, file.name) for end in (".txt", ".lab")
    }
    if not (
        texts := sorted(path for path in file.parent.iterdir() if path.name.casefold() in names)
    ):
        raise HybridError(f"{file}: put its transcript beside it, in {file.stem}.txt")
    listings = _without_sample_ranges(_agreed(texts, file.absolute()))
    return [replace(one, speaker=file.stem) for one in listings]


def read_pairs(pairs: dict[Path, list[Path]], recordings: Recordings) -> list[Listing]:
    problems, used = recordings.problems, {path for texts in pairs.values() for path in texts}
    unheard = [
        path
        for path in filter(is_transcript, recordings.files)
        if path not in used and not NO_TRANSCRIPT.match(path.name)
    ]

    def folders(file: Path) -> Folders:
        return file.parts[len(recordings.root.parts) : -1]

    places = sets_and_speakers(map(folders, pairs), map(folders, unheard))
    listings = []
    for file, texts in pairs.items():
        name, speaker = places[folders(file)]
        with problems.caught():
            listings += [replace(one, set=name, speaker=speaker) for one in _agreed(texts, file)]
    homes = {folders(path) for path in used}
    for path in unheard:
        problems.warn(f"{path}:1", "no audio file has the name of this transcript")
        name, speaker = places[folders(path)]
        # Elsewhere, it is more likely a note than a transcript.
        if folders(path) in homes or (speaker and purpose_of(name) in ("dev", "test")):
            with problems.caught():
                found = _transcript(path, path.with_suffix(""))
                listings += [replace(one, set=name, speaker=speaker, heard=False) for one in found]
    recordings.warn_of_unlisted(pairs, "there is no .txt or .lab file of that name")
    return _without_sample_ranges(listings)
