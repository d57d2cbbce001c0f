"""The names of utterances, speakers and sets."""

import re
import unicodedata
from typing import Literal

Purpose = Literal["train", "dev", "test"]

# In this order, as Kaldi's recipes tune on `train_dev` and `test_dev93`.
_PURPOSES: dict[Purpose, set[str]] = {
    "dev": {"dev", "devel", "development", "val", "valid", "validation", "desarrollo"}
    | {"validacion"},
    "test": {"test", "testing", "eval", "evaluation", "prueba", "pruebas", "evaluacion"},
    "train": {"train", "training", "entrenamiento", "entrenar"},
}


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def as_id(name: str) -> str:
    return "_".join(composed(name).split())


def plain_words(name: str) -> list[str]:
    """The runs of letters and of digits, without case or accents: "Sesión_2" is sesion, 2."""
    parted = unicodedata.normalize("NFKD", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    return re.findall(r"[^\W\d_]+|\d+", "".join(c for c in parted if not unicodedata.combining(c)))


def purposes(name: str) -> list[Purpose]:
    words = plain_words(name)
    return [purpose for purpose, usual in _PURPOSES.items() if usual.intersection(words)]


def purpose_of(name: str) -> Purpose | None:
    """What a set is for, if its name tells."""
    return next(iter(purposes(name)), None)
