"""Decoding whole sets into Kaldi's text files, and scoring them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from hybrid.kaldi.folders import new_folder
from hybrid.kaldi.sets import HeardSet
from hybrid.lang.tokeniser import Tokeniser, usual_words
from hybrid.recognizer import Recognizer
from hybrid.report.wer import Errors
from hybrid.textfile import write_lines


def _scored(tokeniser: Tokeniser, text: str) -> list[str]:
    return list(filter(tokeniser.is_spoken, usual_words(tokeniser.tokens(tokeniser.words(text)))))


def decode_sets(
    recognizer: Recognizer, sets: Iterable[HeardSet], tokeniser: Tokeniser, out: Path
) -> Iterator[tuple[Path, Errors]]:
    """Writes a file for each set and pass, and gives the errors of those that have transcripts."""
    files = ["text_si", "text"] if recognizer.model.adapted_gmm else ["text"]
    with new_folder(out) as draft:
        for part in sets:
            (draft / part.name).mkdir(exist_ok=True)
            said = [_scored(tokeniser, utterance.text) for utterance in part.utterances]
            for file, paths in zip(files, recognizer.decode(part.features), strict=True):
                texts = [" ".join(words) for words in recognizer.spell(paths)]
                lines = sorted(zip((u.id for u in part.utterances), texts, strict=True))
                write_lines(draft / part.name / file, (" ".join(line).strip() for line in lines))
                if any(said):
                    heard = [_scored(tokeniser, text) for text in texts]
                    yield out / part.name / file, Errors.between(said, heard)
