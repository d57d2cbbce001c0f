"""Telling a corpus's layout, and reading it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from hybrid.corpus import published
from hybrid.corpus.datadir import find_data_dirs, read_data_dirs
from hybrid.corpus.files import exists, unwrapped
from hybrid.corpus.listing import Listing, gather
from hybrid.corpus.names import purpose_of
from hybrid.corpus.pairs import find_pairs, read_pair, read_pairs
from hybrid.corpus.recordings import Recordings, is_audio
from hybrid.corpus.sets import name_sets
from hybrid.corpus.sheet_sets import placed_by_folder, read_sheets
from hybrid.corpus.spreadsheet import (
    SPREADSHEETS,
    lists_corpus,
    names_audio,
    open_sheets,
)
from hybrid.corpus.utterance import Sets, Utterance, in_order
from hybrid.errors import HybridError
from hybrid.problems import Problems
from hybrid.settings import Columns, CorpusOptions

_INDEXED: dict[str, tuple[Callable[[Path], bool], Callable[[str], published.Line]]] = {
    "LibriSpeech": (published.is_librispeech, published.librispeech_line),
    "OpenSLR line index": (published.is_openslr, published.openslr_line),
    "LJSpeech": (published.is_ljspeech, published.ljspeech_line),
}
_LOOKED_FOR = (
    "a Kaldi wav.scp, audio with .txt or .lab files of the same names, a spreadsheet (.xlsx, .csv, "
    ".tsv), LibriSpeech's .trans.txt, Common Voice's train.tsv or validated.tsv, and line_index.tsv"
)


@dataclass(frozen=True)
class Corpus:
    layout: str
    """Its name, for people."""
    folder: Path
    """Where a lexicon and the like are looked for."""
    sets: Sets


def _read_indexes(files: list[Path], recordings: Recordings) -> tuple[str, list[Listing]] | None:
    for layout, (fits, parse) in _INDEXED.items():
        if indexes := list(filter(fits, files)):
            return layout, published.read_indexes(indexes, parse, recordings)
    return None


def _read_file(path: Path, named: Columns, recordings: Recordings) -> tuple[str, list[Listing]]:
    if published.is_common_voice(path):
        return "Common Voice", published.read_common_voice([path], recordings)
    if indexed := _read_indexes([path], recordings):
        return indexed
    if published.is_plain_list(path, recordings):
        return _read_plain_lists([path], recordings)
    if is_audio(path.name):
        return "a recording with its transcript", read_pair(path)
    if path.suffix.lower() not in (*SPREADSHEETS, ".txt"):
        raise HybridError(
            f"{path}: this is no spreadsheet; name a folder, unpacked, or XLSX or CSV"
        )
    return "spreadsheet", read_sheets(open_sheets(path, named), named, recordings)


def _read_plain_lists(files: list[Path], recordings: Recordings) -> tuple[str, list[Listing]]:
    """The last resort."""
    if scp := next((path for path in files if path.name == "wav.scp"), None):
        raise HybridError(f"{scp}: this lies too deep; name the folder of the data directories")
    if lists := [path for path in files if published.is_plain_list(path, recordings)]:
        listings = published.read_indexes(lists, published.openslr_line, recordings)
        return "list of transcripts", placed_by_folder(listings, recordings.root)
    found = "audio but no transcripts" if recordings.audio else "no corpus"
    raise HybridError(f"{recordings.root}: found {found}; looked for {_LOOKED_FOR}")


def _read_folder(named: Columns, recordings: Recordings) -> tuple[str, list[Listing]]:
    if indexed := _read_indexes(recordings.files, recordings):
        return indexed
    sheets, unreadable = [], Problems()
    for path in recordings.files:
        if path.name.lower().endswith(SPREADSHEETS):
            with unreadable.caught():
                sheets += open_sheets(path, named)
    if pairs := find_pairs(recordings):  # Then a sheet may well be the prompts that were read.
        sheets = [sheet for sheet in sheets if names_audio(sheet, recordings)]
    fitting = {sheet.path.name for sheet in sheets if lists_corpus(sheet, named)}
    if pairs and not fitting:
        recordings.problems.warnings += unreadable.errors
        return "audio files with transcripts", read_pairs(pairs, recordings)
    if not (sheets or unreadable.errors):
        return _read_plain_lists(recordings.files, recordings)
    if pairs:
        recordings.problems.warn(
            recordings.root, "the spreadsheet is read, not the .txt or .lab files"
        )
    recordings.problems.errors += unreadable.errors
    if fitting or unreadable.errors:
        sheets = [s for s in sheets if s.path.name in fitting or purpose_of(s.path.stem)]
    return "spreadsheet", read_sheets(sheets, named, recordings)


def _read(path: Path, named: Columns, problems: Problems, command_output: Path | None) -> Corpus:
    if not path.is_dir():
        layout, listings = _read_file(path, named, Recordings(path.parent, problems))
        return Corpus(layout, path.parent, gather(listings, problems))
    folder = unwrapped(path)
    if data_dirs := find_data_dirs(folder):
        sets = read_data_dirs(data_dirs, folder, problems, command_output)
        return Corpus("Kaldi data directories", folder, sets)
    if lists := published.find_common_voice(folder):
        listings = published.read_common_voice(lists, Recordings(lists[0].parent, problems))
        return Corpus("Common Voice", folder, gather(listings, problems))
    recordings, errors = Recordings(path, problems), len(problems.errors)
    layout, listings = _read_folder(named, recordings)
    if layout != "audio files with transcripts" and len(problems.errors) == errors:
        listed = (listing.file for listing in listings if listing.file)
        recordings.warn_of_unlisted(listed, "no transcript names it")
    return Corpus(layout, folder, gather(listings, problems))


def _completed(utterance: Utterance, channel: int | None) -> Utterance:
    if channel and not utterance.clip.channel:
        utterance = replace(utterance, clip=replace(utterance.clip, channel=channel))
    return utterance if utterance.speaker else replace(utterance, speaker=utterance.recording)


def read_corpus(
    path: Path, options: CorpusOptions, problems: Problems, command_output: Path | None = None
) -> Corpus:
    """The transcripts as typed, in the sets that the corpus itself has. No audio is opened.

    The commands of a `wav.scp` are run only if there is a folder for their `command_output`.
    """
    if not exists(path):
        raise HybridError(f"{path}: there is no such folder or file")
    corpus = _read(path, options.columns, problems, command_output)
    sets = name_sets(corpus.sets, path, problems)
    if not sets:
        raise HybridError(
            *problems.errors or [f"{path}: it holds no transcripts, or only empty ones"]
        )
    if count := sum(not u.speaker and bool(u.clip.file) for part in sets.values() for u in part):
        problems.warn(
            path,
            f"some utterances have no speaker ({count}), so each recording counts as one, "
            "which weakens adaptation and may flatter a WER; "
            "give speakers in subfolders, a column or utt2spk",
        )
    sets = {k: in_order([_completed(u, options.channel) for u in part]) for k, part in sets.items()}
    return replace(corpus, sets=sets)
