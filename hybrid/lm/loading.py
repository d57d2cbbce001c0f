"""Either kind of language model, by its path."""

from pathlib import Path

from hybrid.lang.arpa import read_arpa
from hybrid.lang.language_model import LanguageModel


def load_language_model(path: Path) -> LanguageModel:
    """An ARPA file, or the folder of a neural model."""
    if not path.is_dir():
        return read_arpa(path)
    from hybrid.lm.neural import NeuralModel

    return NeuralModel(path)
