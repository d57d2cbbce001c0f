"""What an end-to-end network gives out: letters, sub-words, phones or whole words.

Such a model's lexicon spells words in *symbols*, which are phones, letters or the words themselves.
A *unit* is one symbol, or for sub-words a run of letters.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

from hybrid import storage
from hybrid.lang.lexicon import GARBAGE_NAME, SILENCE_NAME

BLANK, BOUNDARY = 0, 2
SPECIAL = SILENCE_NAME, GARBAGE_NAME, "▁"
"""The blank, a word that cannot be spelt, and the boundary that opens every word."""
NAMES, PIECES = "units.json", "subwords.model"


def _processor(pieces: bytes) -> Any:
    import sentencepiece

    return sentencepiece.SentencePieceProcessor(model_proto=pieces)


@dataclass(frozen=True)
class Units:
    names: list[str]
    """By number, which is the column of the network's output."""
    pieces: bytes = b""
    """For sub-words: a model of sentencepiece's."""

    @classmethod
    def of_symbols(cls, symbols: Iterable[str]) -> "Units":
        return cls([*SPECIAL, *symbols])

    @classmethod
    def of_subwords(cls, words: Sequence[Sequence[str]], most: int) -> "Units":
        """Every letter of `words`, and up to `most` longer runs, by byte-pair encoding."""
        import sentencepiece

        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=map("".join, words),
            model_writer=(written := BytesIO()),
            model_type="bpe",
            vocab_size=1 + len(set().union(*words)) + most,
            hard_vocab_limit=False,
            character_coverage=1,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            bos_id=-1,
            eos_id=-1,
            num_threads=1,
            minloglevel=2,
        )
        processor = _processor(pieces := written.getvalue())
        return cls([*SPECIAL, *map(processor.id_to_piece, range(1, len(processor)))], pieces)

    @classmethod
    def load(cls, folder: Path) -> "Units":
        described = storage.load_json(folder / NAMES)
        with storage.reading(folder / NAMES):
            names, has_pieces = described["names"], described["subwords"]
        with storage.reading(path := folder / PIECES):
            try:
                pieces = _processor(path.read_bytes()) if has_pieces else None
            except RuntimeError as error:
                raise ValueError("sentencepiece cannot read it") from error
        return cls(names, pieces.serialized_model_proto() if pieces else b"")

    def save(self, folder: Path) -> None:
        storage.save_json(folder / NAMES, {"names": self.names, "subwords": bool(self.pieces)})
        if self.pieces:
            (folder / PIECES).write_bytes(self.pieces)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def _cutter(self) -> Any:
        return _processor(self.pieces)

    def of_word(self, symbols: Sequence[str]) -> list[int]:
        """Without the boundary."""
        if self.pieces and GARBAGE_NAME not in symbols:
            symbols = self._cutter.encode("".join(symbols), out_type=str)
        return [self._numbers[name] for name in symbols if name != SILENCE_NAME]
