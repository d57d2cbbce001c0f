"""From the spreadsheets in a corpus to its sets and speakers."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from hybrid.corpus.listing import Listing
from hybrid.corpus.names import plain_words, purpose_of, sets_and_speakers
from hybrid.corpus.recordings import Recordings
from hybrid.corpus.spreadsheet import Sheet, read_rows
from hybrid.errors import HybridError, some
from hybrid.problems import Problems
from hybrid.settings import Columns


def _chosen(sheets: list[Sheet], problems: Problems) -> list[Sheet]:
    """Of several files in a folder, those that are named for sets. Others may be old copies."""
    folders = defaultdict(list)
    for path in dict.fromkeys(sheet.path for sheet in sheets):
        folders[path.parent].append(path)
    chosen = set()
    for folder, paths in folders.items():
        kept = [path for path in paths if purpose_of(path.stem)]
        if not any(purpose_of(path.stem) == "train" for path in kept):
            kept = paths
        stems = [path.stem if purpose_of(path.stem) else "" for path in kept]
        if len(set(stems)) < len(stems):
            names = some(path.name for path in kept)
            raise HybridError(
                f"{folder}: several files list a corpus ({names}); name the one to use"
            )
        for path in sorted(set(paths) - set(kept)):
            problems.warn(path, f"left out for {some(other.name for other in kept)}")
        chosen.update(kept)
    return [sheet for sheet in sheets if sheet.path in chosen]


def placed_by_folder(listings: list[Listing], root: Path) -> list[Listing]:
    """Where the rows give no sets or no speakers, the folders of their audio may."""
    unsplit = all(listing.set == "train" for listing in listings)
    depth, files = len(root.parts), (listing.file for listing in listings if listing.file)
    folders = {file: file.parts[depth:-1] for file in files if file.parts[:depth] == root.parts}
    places = sets_and_speakers(folders.values())
    if len(set(places.values())) < 2:
        return listings

    def placed(listing: Listing) -> Listing:
        if listing.file not in folders:
            return listing
        name, speaker = places[folders[listing.file]]
        name = name if unsplit else listing.set
        return replace(listing, set=name, speaker=listing.speaker or speaker)

    return list(map(placed, listings))


def _respelt(listings: list[Listing], problems: Problems) -> list[Listing]:
    """ "José" and "jose" are one speaker, who would otherwise be tested on after training."""
    places = {listing.speaker: listing.where for listing in reversed(listings)}
    usual: dict[tuple[str, ...], str] = {}
    spelling = {}
    for name in sorted(places):
        spelling[name] = usual.setdefault(tuple(plain_words(name)) or (name,), name)
        if spelling[name] != name:
            problems.warn(places[name], f'the speaker "{name}" is taken to be "{spelling[name]}"')
    return [
        one if spelling[one.speaker] == one.speaker else replace(one, speaker=spelling[one.speaker])
        for one in listings
    ]


def read_sheets(sheets: list[Sheet], named: Columns, recordings: Recordings) -> list[Listing]:
    """A row's set is in its own cell, or is the name of its sheet, its file or its folder."""
    sheets = _chosen(sheets, recordings.problems)
    folders = {sheet.path: sheet.path.relative_to(recordings.root).parts[:-1] for sheet in sheets}
    places = sets_and_speakers(folders.values())
    listings: list[Listing] = []
    for sheet in sheets:
        names = [sheet.name] * (len(sheets) > 1) + [sheet.path.stem] * (len(folders) > 1)
        own = next(filter(purpose_of, names), places[folders[sheet.path]][0])
        with recordings.problems.caught():
            listings += read_rows(sheet, named, recordings, own)
    return placed_by_folder(_respelt(listings, recordings.problems), recordings.root)
