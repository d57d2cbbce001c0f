"""Reading a Kaldi data directory: `wav.scp`, `text` and, optionally, `utt2spk`."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

from hybrid.console import warn
from hybrid.corpus.utterance import Clip, Utterance
from hybrid.errors import HybridError, some
from hybrid.textfile import RESERVED_WORDS, numbered_lines


@dataclass(frozen=True)
class Entry:
    line: int
    value: str
    """As typed, because it may name a file."""

    @property
    def text(self) -> str:
        return unicodedata.normalize("NFC", self.value)


def read_table(path: Path) -> dict[str, Entry]:
    """Lines of an id and then a value."""
    table: dict[str, Entry] = {}
    for number, line in numbered_lines(path, compose_accents=False):
        key, *rest = line.split(maxsplit=1)
        key, value = unicodedata.normalize("NFC", key), "".join(rest)
        earlier = table.setdefault(key, Entry(number, value))
        if earlier.value != value:
            raise HybridError(f'{path}:{number}: "{key}" is already on line {earlier.line}')
    return table


def _audio_path(entry: Entry, scp: Path, homes: tuple[Path, ...]) -> str:
    if entry.value.endswith("|"):
        raise HybridError(f"{scp}:{entry.line}: commands are not run; name the audio file itself")
    if not entry.value:
        raise HybridError(f"{scp}:{entry.line}: expected an id and then an audio file")
    name = entry.value.strip('"')
    places = [home / name for home in homes]
    return str(next((place for place in places if place.exists()), places[0]))


def _speakers(folder: Path, ids: list[str]) -> dict[str, str]:
    if (path := folder / "utt2spk").exists():
        table = read_table(path)
        for entry in table.values():
            if not entry.value:
                raise HybridError(f"{path}:{entry.line}: expected an id and then a speaker")
        speakers = {key: entry.text for key, entry in table.items()}
    elif (path := folder / "spk2utt").exists():
        speakers = {key: name for name, row in read_table(path).items() for key in row.text.split()}
    else:
        warn(f"{folder} has no utt2spk, so each utterance counts as a speaker of its own")
        return {key: key for key in ids}
    if missing := [key for key in ids if key not in speakers]:
        raise HybridError(f"{path}: no speaker is given for {some(missing)}")
    return speakers


def read_data_dir(folder: Path, corpus: Path) -> list[Utterance]:
    """The transcribed utterances, ordered by speaker and then by id."""
    if (folder / "segments").exists():
        raise HybridError(f"{folder / 'segments'}: not supported; give each utterance its own file")
    scp, text = folder / "wav.scp", folder / "text"
    homes = corpus.resolve(), folder.resolve(), Path.cwd()
    audio = {key: _audio_path(entry, scp, homes) for key, entry in read_table(scp).items()}
    transcripts = read_table(text)
    for entry in transcripts.values():
        if reserved := sorted(RESERVED_WORDS.intersection(entry.value.split())):
            raise HybridError(f'{text}:{entry.line}: "{reserved[0]}" is reserved; remove it')
    if not audio:
        raise HybridError(f"{scp}: the file is empty")
    if audio.keys().isdisjoint(transcripts):
        raise HybridError(f"{text}: no line starts with an id from wav.scp and then a space")
    if unheard := [f"{key} (line {e.line})" for key, e in transcripts.items() if key not in audio]:
        warn(f"{text}: no audio in wav.scp for {some(unheard)}")
    if untranscribed := [key for key in audio if key not in transcripts]:
        warn(f"{scp}: left out for want of a transcript: {some(untranscribed)}")
    speakers = _speakers(folder, [key for key in transcripts if key in audio])
    utterances = [
        Utterance(key, speakers.get(key, key), key, Clip(audio.get(key, "")), entry.text)
        for key, entry in transcripts.items()
    ]
    return sorted(utterances, key=lambda utterance: (utterance.speaker, utterance.id))
