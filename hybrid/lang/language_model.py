"""What n-grams and neural language models have in common."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from hybrid.arrays import Floats, Ints, owners
from hybrid.lang.lexicon import UNKNOWN

START, END = "<s>", "</s>"
Sentences = Sequence[Sequence[str]]


class LanguageModel:
    words: list[str]
    """By their numbers."""

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def word_ids(self, words: Iterable[str]) -> Ints:
        """A word that the model lacks is `<unk>`, or -1 if it lacks that too."""
        numbers, unknown = self.numbers, self.numbers.get(UNKNOWN, -1)
        return np.array([numbers.get(word, unknown) for word in words], np.int32)

    def word_log_probabilities(self, sentences: Sentences) -> Floats:
        """Natural logs, for each word and then the end of each sentence in turn."""
        raise NotImplementedError

    def log_probabilities(self, sentences: Sentences) -> Floats:
        """(sentences,): natural logs, which include the end of the sentence."""
        lengths = np.array([len(sentence) + 1 for sentence in sentences], np.int64)
        return np.bincount(owners(lengths), self.word_log_probabilities(sentences)).astype(float)


def with_ends(sentences: Sentences) -> list[str]:
    return [word for sentence in sentences for word in (*sentence, END)]
