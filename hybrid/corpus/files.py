"""Finding a corpus's files."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from hybrid.errors import HybridError
from hybrid.problems import Problems

DEEPEST_FOLDER = 30
MOST_FILES = 10_000_000

_EXPERIMENT_MARK = "corpus.json"


def exists(path: Path) -> bool:
    """Unlike `Path.exists`, this takes a name that is too long for one that is not there."""
    return os.access(path, os.F_OK)


def places(name: str, homes: Sequence[Path]) -> Iterator[Path]:
    """Where a typed path may lead. Windows turns its slashes, and macOS parts its accents."""
    turned = name.replace("\\", "/")
    forms = name, unicodedata.normalize("NFC", turned), unicodedata.normalize("NFD", turned)
    return (home / form for home in homes for form in dict.fromkeys(forms))


def is_hidden(name: str) -> bool:
    """Office keeps a `~$` file beside each that is open."""
    return name.startswith((".", "~$")) or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def _is_experiment(path: Path) -> bool:
    """Until a run has accepted its corpus, its folder holds at most the empty results."""
    if not exists(path / ".lock"):
        return exists(path / _EXPERIMENT_MARK)
    names = {entry.name for entry in path.iterdir() if not is_hidden(entry.name)}
    return _EXPERIMENT_MARK in names or names <= {"results.json"}


def unwrapped(folder: Path) -> Path:
    """Unpacking an archive often leaves the corpus alone inside another folder."""
    for _ in range(DEEPEST_FOLDER):
        visible = (path for path in folder.iterdir() if not is_hidden(path.name))
        inside = (path for path in visible if not _is_experiment(path))
        first = next(inside, None)
        if not first or next(inside, None) or first.is_symlink() or not first.is_dir():
            break
        folder = first
    return folder


def walk(root: Path, problems: Problems) -> list[Path]:
    """The files under `root`, but for hidden ones and those of experiments."""
    files: list[Path] = []
    entered = [root.resolve()]

    def is_new(link: Path) -> bool:
        target = link.resolve()
        if any(target.is_relative_to(old) or old.is_relative_to(target) for old in entered):
            problems.warn(link, "not followed, as it leads to files that are read anyway")
            return False
        entered.append(target)
        return True

    def visit(folder: Path, depth: int) -> None:
        if depth > DEEPEST_FOLDER:
            raise HybridError(f"{folder}: folders nest over {DEEPEST_FOLDER} deep; move it up")
        try:
            entries = {e.name: e for e in os.scandir(folder) if not is_hidden(e.name)}
        except OSError as error:
            problems.error(folder, f"cannot be listed: {error.strerror}")
            return
        if depth and _EXPERIMENT_MARK in entries:
            return
        for name, entry in sorted(entries.items()):
            path, linked = folder / name, entry.is_symlink()
            if not (path.is_dir() if linked else entry.is_dir()):
                files.append(path)
            elif not linked or is_new(path):
                visit(path, depth + 1)
        if len(files) > MOST_FILES:
            raise HybridError(f"{root}: it holds over {MOST_FILES:,} files; name a part of it")

    visit(root, 0)
    return files
