"""The commands that work outside an experiment."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from hybrid.console import say, warn
from hybrid.errors import HybridError, some

FILES_AT_ONCE = 64


def transcribe(arguments: Namespace) -> None:
    """A line for each file. One that cannot be read is reported, and the rest go on."""
    from hybrid.arrays import Floats
    from hybrid.parallel import map_shards
    from hybrid.recognizer import Recognizer

    recognizer, files, printed = Recognizer(arguments.model), arguments.audio, 0

    def read(file: Path) -> Floats | None:
        try:
            return recognizer.extractor.read(file, arguments.channel)
        except HybridError as error:
            say(f"error: {error}")
            return None

    for start in range(0, len(files), FILES_AT_ONCE):
        batch = files[start : start + FILES_AT_ONCE]
        good = [
            (file, f)
            for file, f in zip(batch, map_shards(read, batch), strict=True)
            if f is not None
        ]
        transcripts = recognizer.transcribe_all([features for _, features in good]) if good else []
        for (file, _), transcript in zip(good, transcripts, strict=True):
            if arguments.format == "json":
                print(json.dumps({"file": str(file), "text": transcript.text}, ensure_ascii=False))
            else:
                print(f"{file}\t{transcript.text}" if len(files) > 1 else transcript.text)
        printed += len(good)
    if printed < len(files):
        sys.exit(1)


def score(arguments: Namespace) -> None:
    from hybrid.corpus.datadir import read_table
    from hybrid.report.wer import Errors

    reference, hypothesis = (
        {key: e.text.lower().split() for key, e in read_table(path).items()}
        for path in (arguments.reference, arguments.hypothesis)
    )
    if not any(reference.values()):
        raise HybridError(f"{arguments.reference}: there are no words to score against")
    if extra := [key for key in hypothesis if key not in reference]:
        raise HybridError(f"{arguments.hypothesis}: the reference has no line for {some(extra)}")
    if missing := [key for key in reference if key not in hypothesis]:
        warn(f"scored as deletions, for want of a hypothesis: {some(missing)}")
    result = Errors.between(
        list(reference.values()), [hypothesis.get(key, []) for key in reference]
    )
    for name, rate in (("WER", result), ("SER", result.by_sentence())):
        print(f"{name} {rate.percent:.2f}% ({rate.errors.sum()} of {rate.words.sum()})")


def g2p(arguments: Namespace) -> None:
    from hybrid.lang.spanish import pronounce

    for word in " ".join(arguments.word).split():
        if not (phones := pronounce(word)):
            raise HybridError(f'"{word}" is not spelt in Spanish letters; write numerals as words')
        print(word, *phones)
