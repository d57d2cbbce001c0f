"""`hybrid transcribe`, and the forms of its output."""

import json
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

from hybrid.cli.files import each_file
from hybrid.corpus.names import as_id
from hybrid.errors import HybridError
from hybrid.kaldi.lattices import append_lattices, word_table
from hybrid.recognizer import Recognizer
from hybrid.textfile import read_text, write_lines
from hybrid.transcript import Transcript, ctm_lines, srt_lines


def _check(arguments: Namespace) -> None:
    if arguments.nbest and arguments.format not in ("text", "json"):
        raise HybridError(f"{arguments.format} holds one text; use --nbest with text or json")
    if arguments.format == "srt" and len(arguments.audio) > 1:
        raise HybridError("subtitles are for one recording; run the command once for each")
    if arguments.lattices and arguments.search == "greedy":
        raise HybridError("a greedy search makes no lattices; drop --lattices or --search")
    if arguments.lattices and arguments.lattices.name == "words.txt":
        raise HybridError("words.txt is written beside the lattices; give them another name")
    if arguments.lattices and arguments.lattices.exists():
        raise HybridError(f"{arguments.lattices} exists already; remove it, or name another file")


def _names(files: list[Path]) -> dict[Path, str]:
    """What CTM and lattices call each recording: its stem, or if two share one, its whole path."""
    stems = {file: as_id(file.stem) for file in files}
    if len(set(stems.values())) == len(stems):
        return stems
    return {file: as_id(str(file)) for file in files}


def _start_lattices(path: Path, words: list[str]) -> None:
    table, lines = path.with_name("words.txt"), word_table(words)
    if not table.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_lines(table, lines)
    elif read_text(table).split() != " ".join(lines).split():
        raise HybridError(f"{table} lists other words; put the lattices in another folder")


def _add_lattices(path: Path, name: str, transcript: Transcript) -> None:
    """The pieces of a long recording are named by the hundredth of a second when they start."""
    pieces = transcript.lattices
    keys = [f"{name}-{round(100 * start):08}" for start in pieces]
    is_whole = list(pieces) == [0]
    append_lattices(path, zip([name] if is_whole else keys, pieces.values(), strict=True))


def _lines(arguments: Namespace, file: Path, name: str, heard: Transcript) -> Iterator[str]:
    if arguments.format == "ctm":
        yield from ctm_lines(name, heard.words, arguments.channel or 1)
    elif arguments.format == "srt":
        yield from srt_lines(heard)
    elif arguments.format == "json":
        line = {"file": str(file), "text": heard.text, "words": list(map(asdict, heard.words))}
        more = {"alternatives": list(map(asdict, heard.alternatives))} if arguments.nbest else {}
        yield json.dumps(line | more, ensure_ascii=False)
    else:
        ranked = [f"{each.probability:.4g}\t{each.text}" for each in heard.alternatives]
        for text in ranked if arguments.nbest else [heard.text]:
            yield f"{file}\t{text}" if len(arguments.audio) > 1 else text


def transcribe(arguments: Namespace) -> None:
    _check(arguments)
    recognizer = Recognizer(
        arguments.model, arguments.grammar, arguments.detector, arguments.speaker,
        arguments.lm, arguments.rescore, arguments.search, arguments.hypotheses,
    )  # fmt: skip
    words = recognizer.words  # A model without a graph is refused before any file is read.
    if arguments.lattices:
        _start_lattices(arguments.lattices, words)
    hear = partial(recognizer.transcribe, channel=arguments.channel, nbest=arguments.nbest or 1)
    names = _names(arguments.audio)
    for file, transcript in each_file(hear, arguments.audio):
        for line in _lines(arguments, file, names[file], transcript):
            print(line)
        if arguments.lattices:
            _add_lattices(arguments.lattices, names[file], transcript)
