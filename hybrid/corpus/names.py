"""The names of utterances, speakers and sets."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile
from typing import Literal

from hybrid.accents import bare, composed

Purpose = Literal["train", "dev", "test"]

# In this order, as Kaldi's recipes tune on `train_dev` and `test_dev93`.
_PURPOSES: dict[Purpose, set[str]] = {
    "dev": set("dev devel development val valid validation desarrollo validacion".split()),
    "test": set("test testing eval evaluation prueba pruebas evaluacion".split()),
    "train": set("train training entrenamiento entrenar".split()),
}
_CONTAINERS = set(
    "wav wavs wave flac mp audio audios sound sounds sonido sonidos clips recordings grabaciones"
    " txt lab labs labels text texts texto textos transcript transcripts transcription"
    " transcriptions transcripcion transcripciones silence trimmed k khz data datos files archivos"
    " speakers hablantes locutores male female men women hombres mujeres dr".split()
)
"""The words of folders such as `wav48`, `mujeres` and TIMIT's `DR1`: neither speakers nor sets."""
_ALSO_PEOPLE = {"dev", "val"}

Folders = tuple[str, ...]


def as_id(name: str) -> str:
    """Without spaces, and without the bytes of a file's name that are not UTF-8."""
    return "_".join(composed(name).encode(errors="backslashreplace").decode().split())


def folded(name: str) -> str:
    return composed(name).casefold()


def timed_id(recording: str, start: float, end: float) -> str:
    return f"{recording}-{round(start * 1000):08}-{round(end * 1000):08}"


def plain_words(name: str) -> list[str]:
    """The runs of letters and of digits, without case or accents: "Sesión_2" is sesion, 2."""
    plain = bare(re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain)
    return re.findall(r"[^\s\d]+|\d+", kept)


def purposes(name: str) -> list[Purpose]:
    words = plain_words(name)
    return [purpose for purpose, usual in _PURPOSES.items() if usual.intersection(words)]


@lru_cache(maxsize=4096)
def purpose_of(name: str) -> Purpose | None:
    """What a set is for, if its name tells."""
    return next(iter(purposes(name)), None)


@lru_cache(maxsize=4096)
def telling(folders: Folders) -> Folders:
    """Those of a path's folders that may be a set or a speaker."""
    words = ({word for word in plain_words(name) if not word.isdecimal()} for name in folders)
    return tuple(
        composed(name)
        for name, own in zip(folders, words, strict=True)
        if not (own and own <= _CONTAINERS and own != {"k"})
    )


def sets_and_speakers(
    paths: Iterable[Folders], strays: Iterable[Folders] = ()
) -> dict[Folders, tuple[str, str]]:
    """For each path of folders, its set and its speaker, which is empty if no folder tells.

    Folders that all `paths` start with say nothing. `strays` are placed, but have no say.
    """
    kept = {path: telling(path) for path in paths}
    levels = zip(*kept.values(), strict=False)
    shared = tuple(level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels))
    if len(set(kept.values())) == 1 and shared and not purpose_of(shared[-1]):
        shared = shared[:-1]  # The only speaker.
    names = {name for own in kept.values() for name in own[len(shared) :][:1]}
    tops = Counter(map(purpose_of, names))
    among_speakers = tops[None] > 1 and not (tops["train"] or tops["test"])

    def place(own: Folders) -> tuple[str, str]:
        first, second, *_ = *(own[len(shared) :] if own[: len(shared)] == shared else ()), "", ""
        is_person = among_speakers and not second and _ALSO_PEOPLE.intersection(plain_words(first))
        if first and (purpose_of(first) or "train" in tops) and not is_person:
            return first, as_id(second)
        return "train", as_id(first)

    return {path: place(telling(path)) for path in (*kept, *strays)}
