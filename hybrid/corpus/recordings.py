"""The audio files under a folder: finding one from its name as typed, and naming each."""

import filecmp
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import sha256
from itertools import count
from os import fsencode
from pathlib import Path

from hybrid.corpus.files import exists, places, walk
from hybrid.corpus.names import as_id, folded
from hybrid.errors import HybridError, some
from hybrid.problems import Problems

AUDIO_SUFFIXES = (
    ".wav .wave .flac .sph .nist .aiff .aif .aifc .au .caf .w64 .wv .opus .ogg .oga .m4a .aac .mp3"
    " .mp2 .wma .webm .mka .mp4 .mov .mkv .mpeg .3gp .amr .gsm"
).split()
"""Lossless ones first."""


def is_audio(name: str) -> bool:
    return name[name.rfind(".") :].lower() in AUDIO_SUFFIXES


def stem_of(name: str) -> str:
    """Unlike `Path.stem`, this leaves `take.2` whole."""
    return name[: name.rfind(".")] if is_audio(name) else name


def _key(name: str) -> str:
    """Spreadsheets drop the zeros of `007`."""
    stem = folded(stem_of(name))
    return stem.lstrip("0") if stem.isdecimal() else stem


@dataclass
class Recordings:
    root: Path
    problems: Problems

    @cached_property
    def files(self) -> list[Path]:
        """Audio or not. Listed only if needed, as a corpus may have millions."""
        return walk(self.root, self.problems)

    @cached_property
    def audio(self) -> list[Path]:
        return [file for file in self.files if is_audio(file.name)]

    @cached_property
    def _index(self) -> dict[str, dict[str, list[Path]]]:
        """By the name of a folder above the file, or "" for any, and then by the file's key."""
        index: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
        depth = len(self.root.parts) - 1
        for file in self.audio:
            key = _key(file.name)
            for folder in {"", *map(folded, file.parts[depth:-1])}:
                index[folder][key].append(file)
        return dict(index)

    def has(self, name: str) -> bool:
        return _key(name.replace("\\", "/").rpartition("/")[2]) in self._index.get("", {})

    def find(self, name: str, home: Path, speaker: str = "") -> Path:
        """The file that a list in `home` means by `name`, or where it should be if there is none.

        The extension, the case and the folders may be off, so long as only one file fits.
        """
        for place in places(name, [home]):
            if exists(place) and place.is_file():
                return place.resolve() if ".." in name else place
        typed = name.replace("\\", "/")
        *folders, last = map(folded, typed.split("/"))
        # `ana/1.wav` is not `luis/1.wav`, but a path from another computer has lost its folders.
        folder = folders[-1] if folders and folders[-1] not in (".", "..") else ""
        if folder not in self._index and re.match(r"/|\w:/", typed):
            folder = ""
        if not folder and folded(speaker) in self._index:
            folder = folded(speaker)
        found = self._index.get(folder, {}).get(_key(last), [])
        if folded(home.name) in self._index and home != self.root and ".." not in folders:
            found = [file for file in found if file.is_relative_to(home)]  # It has its own audio.
        if len(found) > 1:
            found = _closest(found, home, [*folders, last])
        if not all(filecmp.cmp(found[0], other, shallow=False) for other in found[1:]):
            options = some(str(file.relative_to(self.root)) for file in found)
            raise HybridError(f'"{name}" could be any of {options}; give its whole path')
        return found[0] if found else home / typed

    def warn_of_unlisted(self, listed: Iterable[Path], reason: str) -> None:
        """A copy of a listed file in another format passes."""
        real = cache(lambda folders: Path(*folders).resolve())
        known = {(real(file.parts[:-1]), stem_of(file.name)) for file in listed}
        for file in self.audio:
            if (real(file.parts[:-1]), stem_of(file.name)) not in known:
                self.problems.warn(file, f"left out, as {reason}")


def _closest(files: list[Path], home: Path, typed: list[str]) -> list[Path]:
    def likeness(file: Path) -> tuple[bool, int, bool, bool]:
        parts = list(map(folded, file.parts))
        shared = sum(a == b for a, b in zip(parts[-2::-1], typed[-2::-1], strict=False))
        same_stem = stem_of(parts[-1]) == stem_of(typed[-1])
        return file.is_relative_to(home), shared, same_stem, parts[-1] == typed[-1]

    best = max(map(likeness, files))
    return [file for file in files if likeness(file) == best]


def recording_names(files: Iterable[Path]) -> dict[Path, str]:
    """Each file's stem, after as many of its folders as it takes to tell it from the others."""
    names: dict[Path, str] = {}
    taken: set[str] = set()
    left: Sequence[Path] = list(dict.fromkeys(files))
    for folders in count():
        tried = [_name(file, folders) for file in left]
        uses = Counter(map(str.casefold, tried))
        for file, name in zip(left, tried, strict=True):
            if uses[name.casefold()] == 1 and name.casefold() not in taken:
                names[file] = name
        taken.update(uses)
        if not (left := [file for file in left if file not in names]):
            break
    return names


def _name(file: Path, folders: int) -> str:
    stem = stem_of(file.name)
    if folders >= len(file.parts) - 1 and folders:
        return as_id(f"{stem}-{sha256(fsencode(file) + bytes(folders)).hexdigest()[:8]}")
    return as_id("-".join([*file.parts[-1 - folders : -1], stem]))
