"""From transcripts that name their audio files, in any layout, to utterances with ids."""

from collections import defaultdict
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from hybrid.accents import composed
from hybrid.corpus.names import as_id, timed_id
from hybrid.corpus.recordings import recording_names
from hybrid.corpus.utterance import Clip, Sets, Utterance
from hybrid.problems import Problems


@dataclass(frozen=True)
class Listing:
    """What a corpus says of one utterance."""

    where: str
    text: str
    file: Path | None
    speaker: str = ""
    set: str = "train"
    id: str = ""
    """If empty, it is made of the file's name and the times."""
    start: float = 0.0
    end: float | None = None
    heard: bool = True
    """False if `file` is known not to be there, and serves only to name the utterance."""


def _absolute(listing: Listing) -> Listing:
    if not listing.file or listing.file.is_absolute():
        return listing
    return replace(listing, file=listing.file.absolute())


def _utterance(listing: Listing, recording: str) -> Utterance:
    text, speaker = " ".join(composed(listing.text).split()), as_id(listing.speaker)
    if listing.id:
        key = as_id(listing.id)
    elif not recording:
        key = "no-audio-" + sha256(f"{speaker} {text}".encode()).hexdigest()[:8]
    else:
        key = recording if listing.end is None else timed_id(recording, listing.start, listing.end)
    clip = Clip()
    if listing.file and listing.heard:
        clip = Clip(str(listing.file), listing.start, listing.end)
    return Utterance(key, speaker, recording or key, clip, text, listing.where)


def gather(listings: list[Listing], problems: Problems) -> Sets:
    """By the corpus's own names for its sets. What is listed twice alike is kept once."""
    listings = [_absolute(listing) for listing in listings]
    names = recording_names(listing.file for listing in listings if listing.file)
    sets: dict[str, dict[str, Utterance]] = defaultdict(dict)
    users: dict[tuple[str, Clip], Utterance] = {}
    for listing in listings:
        if not listing.text.strip():
            problems.warn(listing.where, "left out, as the transcript is empty")
            continue
        new = _utterance(listing, names[listing.file] if listing.file else "")
        old = users.setdefault((listing.set, new.clip), new) if new.clip.file else new
        if (old.text, old.speaker) != (new.text, new.speaker):
            problems.error(new.where, f"the same audio is already at {old.where}; keep one of them")
        elif old is not new:
            problems.warn(new.where, f"left out, as it repeats {old.where}")
        elif (old := sets[listing.set].setdefault(new.id, new)) != new:
            problems.error(new.where, f'the id "{new.id}" is already at {old.where}; change one')
    return {name: list(utterances.values()) for name, utterances in sets.items()}
