"""Decoding whole sets into Kaldi's text files, and scoring them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hybrid.decoder import Decoded
from hybrid.kaldi.folders import new_folder
from hybrid.kaldi.lattices import lattice_lines, word_table
from hybrid.kaldi.sets import HeardSet
from hybrid.lang.tokeniser import Tokeniser, usual_words
from hybrid.recognizer import Recognizer
from hybrid.report.wer import Errors
from hybrid.textfile import write_lines


@dataclass(frozen=True)
class Wanted:
    """Beside the text and the CTM."""

    nbest: int | None = None
    lattices: bool = False


def _scored(tokeniser: Tokeniser, text: str) -> list[str]:
    return list(filter(tokeniser.is_spoken, usual_words(tokeniser.tokens(tokeniser.words(text)))))


def _write_table(path: Path, rows: Iterable[tuple[str, str]]) -> None:
    write_lines(path, (" ".join(row).strip() for row in rows))


def _write_details(
    recognizer: Recognizer, decoded: Decoded, ids: list[str], folder: Path, wanted: Wanted
) -> None:
    order = sorted(range(len(ids)), key=ids.__getitem__)
    write_lines(folder / "ctm", recognizer.ctm(decoded, ids))
    if wanted.nbest:
        ranked = [
            (f"{ids[index]}-{rank}", alternative)
            for index in order
            for rank, alternative in enumerate(
                recognizer.alternatives(decoded, index, wanted.nbest), 1
            )
        ]
        _write_table(folder / "nbest", ((key, each.text) for key, each in ranked))
        chances = ((key, f"{each.probability:.6g}") for key, each in ranked)
        _write_table(folder / "nbest_probabilities", chances)
    if wanted.lattices:
        write_lines(folder / "words.txt", word_table(recognizer.words))
        with (folder / "lattices.txt").open("w", encoding="utf-8", newline="\n") as file:
            for index in order:
                print(*lattice_lines(ids[index], decoded.lattices[index]), sep="\n", file=file)


def decode_sets(
    recognizer: Recognizer, sets: Iterable[HeardSet], tokeniser: Tokeniser, out: Path,
    wanted: Wanted,
) -> Iterator[tuple[Path, Errors]]:  # fmt: skip
    """Writes a file for each set and pass, and gives the errors of those that have transcripts."""
    files = ["text_si", "text"] if recognizer.model.adapted_gmm else ["text"]
    with new_folder(out) as draft:
        for part in sets:
            (draft / part.name).mkdir(exist_ok=True)
            ids = [utterance.id for utterance in part.utterances]
            said = [_scored(tokeniser, utterance.text) for utterance in part.utterances]
            for file, decoded in zip(files, recognizer.passes(part.features), strict=True):
                texts = [" ".join(words) for words in recognizer.spell(decoded.paths)]
                _write_table(draft / part.name / file, sorted(zip(ids, texts, strict=True)))
                if any(said):
                    heard = [_scored(tokeniser, text) for text in texts]
                    yield out / part.name / file, Errors.between(said, heard)
            _write_details(recognizer, decoded, ids, draft / part.name, wanted)
