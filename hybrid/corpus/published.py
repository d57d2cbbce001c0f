"""The layouts of published corpora. None of them quotes its text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from hybrid.corpus.listing import Listing
from hybrid.corpus.names import sets_and_speakers
from hybrid.corpus.pairs import NO_TRANSCRIPT
from hybrid.corpus.recordings import Recordings, stem_of
from hybrid.errors import HybridError, some
from hybrid.textfile import numbered_lines

_OPENSLR_ID = re.compile(r"([^\W\d_]+_\d+)_\d+")
"""As in `arf_02121_01234567890`: a language and a gender, a speaker, and a sentence."""
_COMMON_VOICE_COLUMNS = ("client_id", "path", "sentence")

Line = tuple[str, str, str]
"""The name of the audio, the speaker and the text."""


def _first_line(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(4096).strip().partition("\n")[0]


def _listings(
    path: Path, parse: Callable[[str], Line | None], recordings: Recordings, home: Path
) -> Iterator[Listing]:
    """`parse` gives None for a header, and raises for a faulty line."""
    with recordings.problems.caught():
        for number, line in numbered_lines(path, compose_accents=False):
            with recordings.problems.caught(where := f"{path}:{number}"):
                if parsed := parse(line):
                    name, speaker, text = parsed
                    yield Listing(where, text, recordings.find(name, home), speaker)


def read_indexes(
    indexes: list[Path], parse: Callable[[str], Line], recordings: Recordings
) -> list[Listing]:
    """Lists of lines without a header, whose folders may tell their sets."""
    folders = {path: path.relative_to(recordings.root).parts[:-1] for path in indexes}
    places = sets_and_speakers(folders.values())
    return [
        replace(listing, set=places[folders[path]][0])
        for path in indexes
        for listing in _listings(path, parse, recordings, path.parent)
    ]


def is_librispeech(path: Path) -> bool:
    return path.name.lower().endswith(".trans.txt")


def librispeech_line(line: str) -> Line:
    key, *text = line.split(maxsplit=1)
    return f"{key}.flac", key.partition("-")[0], "".join(text)


def is_openslr(path: Path) -> bool:
    name = path.name.lower()
    return "line_index" in name and name.endswith(".tsv")


def openslr_line(line: str) -> Line:
    name, *text = _parted(line)
    if "\t" in "".join(text) or {",", ";", '"'} & set(name):
        raise HybridError("expected the name of a recording, a tab and the text, without quotes")
    known = _OPENSLR_ID.fullmatch(stem_of(name))
    return (
        name if name != stem_of(name) else f"{name}.wav",
        known[1] if known else "",
        "".join(text),
    )


def is_plain_list(path: Path, recordings: Recordings) -> bool:
    """Lines of a recording's name and then its text, as in OpenSLR's, under another name."""
    if not (path.name == "text" or path.suffix.lower() == ".txt") or NO_TRANSCRIPT.match(path.name):
        return False
    name, *text = _parted(_first_line(path))
    return bool(text) and recordings.has(name)


def _parted(line: str) -> list[str]:
    return re.split(r"\s*\t\s*" if "\t" in line else r"\s+", line, maxsplit=1)


def is_ljspeech(path: Path) -> bool:
    if path.name.lower() != "metadata.csv":
        return False
    name, bar, _ = _first_line(path).partition("|")
    return bool(bar) and any(map(str.isdecimal, name)) and not {",", ";", "\t"} & set(name)


def ljspeech_line(line: str) -> Line:
    """The last of its texts has its numbers written out."""
    name, *texts = map(str.strip, line.split("|"))
    if len(texts) not in (1, 2) or (len(texts) == 2 and texts[1].isdecimal()):
        raise HybridError('expected "name|text" or "name|text|text in words"; else add headings')
    return name, "", next(filter(None, reversed(texts)), "")


def is_common_voice(path: Path) -> bool:
    return path.suffix == ".tsv" and set(_COMMON_VOICE_COLUMNS) <= set(_headings(path))


def _headings(path: Path) -> list[str]:
    return [cell.strip() for cell in _first_line(path).split("\t")]


def find_common_voice(folder: Path) -> list[Path]:
    """The lists to read. A release has a folder for each language."""
    for above in ("", "*/"):
        found = {
            path.parent
            for name in ("train", "validated", "test")
            for path in folder.glob(f"{above}{name}.tsv")
            if is_common_voice(path)
        }
        if len(found) > 1:
            names = some(sorted(home.name for home in found))
            raise HybridError(f"{folder}: it holds several corpora; name one of {names}")
        for home in found:
            train = "train" if (home / "train.tsv").exists() else "validated"
            lists = (home / f"{name}.tsv" for name in (train, "dev", "test"))
            return [path for path in lists if path.exists()]
    return []


def _common_voice_list(path: Path, recordings: Recordings) -> Iterator[Listing]:
    headings = _headings(path)
    if not is_common_voice(path):
        recordings.problems.error(
            f"{path}:1", f"expected the headings {some(_COMMON_VOICE_COLUMNS)}"
        )
        return
    speaker, audio, text = map(headings.index, _COMMON_VOICE_COLUMNS)

    def parse(line: str) -> Line | None:
        cells = [cell.strip() for cell in line.split("\t")]
        if len(cells) <= max(speaker, audio):
            raise HybridError("expected a client_id, a path and a sentence, parted by tabs")
        if cells[audio] == "path":
            return None
        return cells[audio], cells[speaker], cells[text] if text < len(cells) else ""

    yield from _listings(path, parse, recordings, path.parent / "clips")


def read_common_voice(lists: list[Path], recordings: Recordings) -> list[Listing]:
    """`validated.tsv` repeats dev and test, so it yields only the speakers that they lack."""
    sets = {path.stem: list(_common_voice_list(path, recordings)) for path in lists}
    if validated := sets.pop("validated", None):
        held = {listing.speaker for listings in sets.values() for listing in listings}
        sets["train"] = [listing for listing in validated if listing.speaker not in held]
    return [replace(one, set=name) for name, listings in sets.items() for one in listings]
