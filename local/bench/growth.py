"""Training as the hours, the speakers and the length of utterances grow tenfold."""

import shutil
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile

from hybrid.audio import read_audio
from hybrid.corpus.datadir import read_data_dir
from hybrid.textfile import write_lines

from .timing import Places, hybrid, row

CONFIG = 'systems = ["mono", "tri1"]', "mono = { decode = false }", "tri1 = { decode = false }"
Line = tuple[str, str, str]
"""An utterance's speaker, file and text."""


def _lines(folder: Path) -> list[Line]:
    return [(u.speaker, u.clip.file, u.text) for u in read_data_dir(folder)]


def _trained(places: Places, source: Path, size: str, train: Iterable[Line]) -> str:
    shutil.rmtree(corpus := places.work / "grown", ignore_errors=True)
    sets = {"train": list(train), "dev": _lines(source / "dev"), "test": _lines(source / "test")}
    for name, lines in sets.items():
        for column, table in enumerate(("utt2spk", "wav.scp", "text")):
            rows = (f"{name}{number} {line[column]}" for number, line in enumerate(lines))
            (corpus / name).mkdir(parents=True, exist_ok=True)
            write_lines(corpus / name / table, rows)
    for file in (source / "lexicon.txt", *source.glob("lm.arpa*")):
        shutil.copy(file, corpus)
    write_lines(corpus / "recipe.toml", CONFIG)
    timed = hybrid("run", "--corpus", corpus, "--exp", corpus / "exp")
    return row("Training through tri1", size, "hybrid run", timed)


def _copies(folder: Path, lines: list[Line], count: int) -> Iterator[Line]:
    """Each under a name of its own, since a file that is named twice is read only once."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number, (speaker, file, text) in enumerate(count * lines):
        shutil.copy(file, copy := folder / f"{number}{Path(file).suffix}")
        yield f"{speaker}-{number // len(lines)}", str(copy), text


def _joined(folder: Path, lines: list[Line], count: int) -> Iterator[Line]:
    folder.mkdir(exist_ok=True)
    for (speaker, part), group in groupby(enumerate(lines), lambda p: (p[1][0], p[0] // count)):
        _, files, texts = zip(*(line for _, line in group), strict=True)
        sounds, rates = zip(*(read_audio(Path(file)) for file in files), strict=True)
        soundfile.write(path := folder / f"{speaker}-{part}.flac", np.concatenate(sounds), rates[0])
        yield speaker, str(path), " ".join(texts)


def growth(places: Places) -> Iterator[str]:
    an4, audio = places.corpus("an4"), places.work / "grown_audio"
    lines = _lines(an4 / "train")
    parted = ((f"{speaker}-{n % 10}", file, text) for n, (speaker, file, text) in enumerate(lines))
    yield _trained(places, an4, "an4", lines)
    yield _trained(places, an4, "… as ten times the speakers", parted)
    yield _trained(
        places, an4, "… joined up to ten utterances at a time", _joined(audio, lines, 10)
    )
    yield _trained(places, an4, "… in ten copies", _copies(audio, lines, 10))


def fifty_hours(places: Places) -> Iterator[str]:
    source = places.corpus("minilibri")
    copies = _copies(places.work / "grown_audio", _lines(source / "train"), 10)
    yield _trained(places, source, "minilibri in ten copies, 53 h", copies)
