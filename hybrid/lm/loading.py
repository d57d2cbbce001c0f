"""Either kind of language model, by its path; and n-grams in a form that is quick to read."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hybrid import storage
from hybrid.lang.arpa import read_arpa
from hybrid.lang.language_model import LanguageModel
from hybrid.lang.ngrams import Ngrams

NGRAMS = "ngrams.npz"


def save_ngrams(path: Path, ngrams: Ngrams) -> None:
    """The words go as one text, since an array would pad each to the longest."""
    text = np.frombuffer("\n".join(ngrams.words).encode(errors="surrogateescape"), np.uint8)
    arrays = {n: getattr(ngrams, n) for n in ("sizes", "history", "word", "probability", "backoff")}
    storage.save_arrays(path, arrays | {"words": text})


def load_ngrams(path: Path) -> Ngrams:
    """An ARPA file, or what `save_ngrams` wrote."""
    if path.suffix != ".npz":
        return read_arpa(path)
    stored = storage.load(path, Ngrams)
    words = np.asarray(stored.words).tobytes().decode(errors="surrogateescape").split("\n")
    return replace(stored, words=words, sizes=list(map(int, stored.sizes)))


def load_language_model(path: Path) -> LanguageModel:
    """A file of n-grams, or the folder of a neural model."""
    if not path.is_dir():
        return load_ngrams(path)
    from hybrid.lm.neural import NeuralModel

    return NeuralModel(path)
