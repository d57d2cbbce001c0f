"""Dataclasses of arrays as npz, and JSON. Nothing is pickled, and no file is half-written."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, get_type_hints
from zipfile import BadZipFile

import numpy as np

from hybrid.errors import HybridError

T = TypeVar("T")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".draft{os.urandom(4).hex()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Those that `replacing` left when its process was killed."""
    for draft in folder.glob(f".draft{'[0-9a-f]' * 8}.*"):
        draft.unlink(missing_ok=True)


def source_digest(modules: Iterable[str]) -> str:
    """Of this package's modules, named by globs."""
    files = sorted(path for glob in modules for path in Path(__file__).parent.glob(f"{glob}.py"))
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns the ways in which a stored file can be damaged into one message."""
    try:
        yield
    except FileNotFoundError:
        raise HybridError(f"{path}: the file is missing; run its stage to the end") from None
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise HybridError(f"{path}: the file is damaged ({error})") from None


def save_arrays(path: Path, arrays: dict[str, Any], compressed: bool = False) -> None:
    with replacing(path) as draft:
        (np.savez_compressed if compressed else np.savez)(draft, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> dict[str, Any]:
    with reading(path), path.open("rb") as file:
        return {name: a if a.ndim else a.item() for name, a in np.load(file).items()}


def save(path: Path, value: Any, compressed: bool = False) -> None:
    """Stores a dataclass whose fields are arrays, numbers or such dataclasses."""

    def flatten(item: Any, name: str) -> Iterator[tuple[str, Any]]:
        if not is_dataclass(item):
            yield name[1:], item
        else:
            for field in fields(item):
                yield from flatten(getattr(item, field.name), f"{name}.{field.name}")

    save_arrays(path, dict(flatten(value, "")), compressed)


def load(path: Path, kind: type[T]) -> T:
    """A field that has a default may be absent."""
    arrays = load_arrays(path)

    def build(hint: Any, name: str) -> Any:
        if not (isinstance(hint, type) and is_dataclass(hint)):
            return arrays[name[1:]]
        hints = get_type_hints(hint).items()
        stored = [(k, h) for k, h in hints if not hasattr(hint, k) or f"{name}.{k}"[1:] in arrays]
        return hint(**{key: build(h, f"{name}.{key}") for key, h in stored})

    with reading(path):
        return build(kind, "")


def save_json(path: Path, value: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(
            json.dumps(value, indent=1, ensure_ascii=False) + "\n", "utf-8", "backslashreplace"
        )


def load_json(path: Path) -> Any:
    with reading(path):
        return json.loads(path.read_bytes())
