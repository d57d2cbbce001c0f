"""What the dialer keeps from one start to the next. Without a cache folder, all is built anew."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path

from hybrid import storage
from hybrid.errors import HybridError
from hybrid.graph.fst import Fst
from hybrid.lang.acceptor import Acceptor, Label, Slot, Tag

T = TypeVar("T")
MOST_FILES = 16
_LABELS: dict[str, Callable[[str], Label]] = {"str": str, "Slot": Slot, "Tag": Tag}


def _path(folder: str, suffix: str, inputs: bytes, code: list[str]) -> Path:
    key = sha256(inputs + storage.source_digest(code).encode()).hexdigest()
    return user_cache_path("hybrid") / folder / f"{key}{suffix}"


def _cached(
    path: Path, load: Callable[[Path], T], save: Callable[[Path, T], None], build: Callable[[], T]
) -> T:
    """The folder is private, as a graph spells out names."""
    with suppress(HybridError, OSError):
        found = load(path)
        path.touch()
        return found
    built = build()
    with suppress(OSError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        save(path, built)
        by_age = sorted(path.parent.glob(f"*{path.suffix}"), key=lambda file: -file.stat().st_mtime)
        for old in by_age[MOST_FILES:]:
            old.unlink()
    return built


def cached_graph(inputs: bytes, build: Callable[[], Fst]) -> Fst:
    path = _path("graphs", ".npz", inputs, ["graph/*", "hmm/*"])
    return _cached(path, partial(storage.load, kind=Fst), storage.save, build)


def _save_grammar(path: Path, grammar: Acceptor) -> None:
    def parts(label: Label) -> tuple[str, str]:
        return type(label).__name__, label if isinstance(label, str) else astuple(label)[0]

    arcs = [[(*parts(label), *arc) for label, arc in leaving.items()] for leaving in grammar.arcs]
    storage.save_json(path, [arcs, list(grammar.final.items())])


def _load_grammar(path: Path) -> Acceptor:
    with storage.reading(path):
        rows, final = storage.load_json(path)
        arcs = [{_LABELS[kind](text): (to, cost) for kind, text, to, cost in row} for row in rows]
        return Acceptor(arcs, dict(final))


def cached_grammar(file: Path, build: Callable[[], Acceptor]) -> Acceptor:
    """For a grammar that imports no other."""
    path = _path("grammars", ".json", file.read_bytes(), ["lang/*", "dialing/graph"])
    return _cached(path, _load_grammar, _save_grammar, build)
