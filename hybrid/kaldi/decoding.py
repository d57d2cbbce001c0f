"""Decoding whole sets into Kaldi's text files, and scoring them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hybrid.decoder import Decoded, Decoder
from hybrid.kaldi.folders import new_folder, write_table
from hybrid.kaldi.lattices import append_lattices, word_table
from hybrid.kaldi.sets import HeardSet
from hybrid.lang.tokeniser import Tokeniser, usual_words
from hybrid.report.wer import Errors
from hybrid.textfile import write_lines


@dataclass(frozen=True)
class Wanted:
    """Beside the text and the CTM."""

    nbest: int | None = None
    lattices: bool = False


def _scored(tokeniser: Tokeniser, text: str) -> list[str]:
    return list(filter(tokeniser.is_spoken, usual_words(tokeniser.tokens(tokeniser.words(text)))))


def _write_details(
    decoder: Decoder, decoded: Decoded, ids: list[str], folder: Path, wanted: Wanted
) -> None:
    order = sorted(range(len(ids)), key=ids.__getitem__)
    write_lines(folder / "ctm", decoder.ctm(decoded, ids))
    if wanted.nbest:
        ranked = [
            (f"{ids[n]}-{rank}", alternative)
            for n in order
            for rank, alternative in enumerate(decoder.alternatives(decoded, n, wanted.nbest), 1)
        ]
        write_table(folder / "nbest", ((key, each.text) for key, each in ranked))
        chances = ((key, f"{each.probability:.6g}") for key, each in ranked)
        write_table(folder / "nbest_probabilities", chances)
    if wanted.lattices:
        write_lines(folder / "words.txt", word_table(decoder.words))
        append_lattices(folder / "lattices.txt", ((ids[n], decoded.lattices[n]) for n in order))


def decode_sets(
    decoder: Decoder, sets: Iterable[HeardSet], tokeniser: Tokeniser, out: Path, wanted: Wanted
) -> Iterator[tuple[Path, Errors]]:
    """Writes a file for each set and pass, and gives the errors of those that have transcripts."""
    files = ["text_si", "text"] if decoder.model.adapted_gmm else ["text"]
    with new_folder(out) as draft:
        for part in sets:
            (draft / part.name).mkdir(exist_ok=True)
            ids = [utterance.id for utterance in part.utterances]
            said = [_scored(tokeniser, utterance.text) for utterance in part.utterances]
            for file, decoded in zip(files, decoder.passes(part.features), strict=True):
                texts = [" ".join(words) for words in decoder.spell(decoded.paths)]
                write_table(draft / part.name / file, sorted(zip(ids, texts, strict=True)))
                if any(said):
                    heard = [_scored(tokeniser, text) for text in texts]
                    yield out / part.name / file, Errors.between(said, heard)
            _write_details(decoder, decoded, ids, draft / part.name, wanted)
