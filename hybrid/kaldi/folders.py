"""Writing a folder of tables: whole or not at all, and never over anything."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hybrid.errors import HybridError
from hybrid.textfile import write_lines


def write_table(path: Path, rows: Iterable[tuple[str, object]]) -> None:
    write_lines(path, (f"{key} {value}".rstrip() for key, value in rows))


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Gives a draft to fill, which then takes the name `path`."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise HybridError(f"{path} exists already; remove it, or name another folder")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", ".", path.parent) as home:
        (draft := Path(home, "draft")).mkdir()
        yield draft
        if path.is_dir():  # which someone's shell may be in
            for item in draft.iterdir():
                item.rename(path / item.name)
        else:
            draft.rename(path)
