"""Kaldi data directories: `wav.scp` and `text`, and maybe `segments`, `utt2spk` or `spk2utt`."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

from hybrid.accents import composed
from hybrid.corpus.commands import Command, run_commands
from hybrid.corpus.files import exists, places
from hybrid.corpus.names import as_id, purpose_of
from hybrid.corpus.utterance import Clip, Sets, Utterance, in_order
from hybrid.errors import HybridError
from hybrid.problems import Problems
from hybrid.textfile import numbered_lines

_AUGMENTED = re.compile(r"^((sp[\d.]+|rev\d*|reverb\d*)[-_])+|(-(reverb|noise|music|babble))+$")
"""What Kaldi's scripts add to the id of a perturbed copy."""


@dataclass(frozen=True)
class Entry:
    line: int
    value: str
    """As typed, because it may name a file."""

    @property
    def text(self) -> str:
        return composed(self.value)


def _table(path: Path, problems: Problems) -> dict[str, Entry]:
    table: dict[str, Entry] = {}
    for number, line in numbered_lines(path, compose_accents=False):
        key, *rest = line.split(maxsplit=1)
        key, value = composed(key), "".join(rest)
        earlier = table.setdefault(key, Entry(number, value))
        if earlier.value != value:
            problems.error(f"{path}:{number}", f'"{key}" is already on line {earlier.line}')
    return table


def read_table(path: Path) -> dict[str, Entry]:
    """Lines of an id and then a value."""
    table = _table(path, problems := Problems())
    problems.raise_errors()
    return table


def _homes(folder: Path, corpus: Path) -> list[Path]:
    """Where relative paths may start. Kaldi runs its scripts from the folder above `data`."""
    folder = folder.resolve()
    recipe = [data.parent for data in (folder.parent, folder) if data.name == "data"]
    return list(dict.fromkeys([*recipe, corpus.resolve(), folder, folder.parent, Path.cwd()]))


def _audio_path(name: str, homes: list[Path]) -> str:
    name = name[1:-1] if name[0] == name[-1] in "\"'" else name
    if name.startswith("~/"):
        name = f"{Path.home()}{name[1:]}"
    if found := next(filter(exists, places(name, homes)), None):
        return str(found)
    return str(
        next((home / name for home in homes if exists((home / name).parent)), homes[0] / name)
    )


@dataclass(frozen=True)
class _Directory:
    folder: Path
    corpus: Path
    problems: Problems
    command_output: Path | None

    def utterances(self) -> list[Utterance]:
        tables = self._tables()
        if tables is None:
            return []
        text, transcripts = self.folder / "text", tables["text"]
        source = "segments" if "segments" in tables else "wav.scp"
        if tables[source].keys().isdisjoint(transcripts):
            raise HybridError(f"{text}: no line starts with an id from {source} and then a space")
        for key, entry in tables[source].items():
            if key not in transcripts:
                self.problems.warn(self._at(source, entry), f'"{key}" has no line in text')
        clips, speakers = self._clips(tables), self._speakers(tables)
        utterances = []
        for key, entry in transcripts.items():
            where = f"{text}:{entry.line}"
            if key not in tables[source]:
                self.problems.warn(where, f'"{key}" has no audio, as it is not in {source}')
            elif speakers is not None and key not in speakers:
                table = "utt2spk" if "utt2spk" in tables else "spk2utt"
                self.problems.error(where, f'"{key}" has no speaker; add it to {table}')
            recording, clip = clips.get(key, (key, Clip()))
            speaker = "" if speakers is None else speakers.get(key, key)
            utterances.append(Utterance(key, speaker, recording, clip, entry.text, where))
        return utterances

    def _at(self, name: str, entry: Entry) -> str:
        return f"{self.folder / name}:{entry.line}"

    def _tables(self) -> dict[str, dict[str, Entry]] | None:
        """By file name. None if one cannot be read, since all that it lacks would be listed."""
        speakers = "utt2spk" if exists(self.folder / "utt2spk") else "spk2utt"
        names = ["wav.scp", "text", *(n for n in ("segments", speakers) if exists(self.folder / n))]
        tables = {}
        for name in names:
            with self.problems.caught():
                if not (table := _table(self.folder / name, self.problems)):
                    raise HybridError(f"{self.folder / name}: the file is empty")
                tables[name] = table
        return tables if len(tables) == len(names) else None

    def _files(self, table: dict[str, Entry]) -> dict[str, str]:
        """The audio file of each recording, or an empty name if it has none."""
        homes = _homes(self.folder, self.corpus)
        files, commands = dict.fromkeys(table, ""), {}
        for key, entry in table.items():
            if entry.value.endswith("|"):
                commands[key] = entry
            elif entry.value:
                files[key] = _audio_path(entry.value, homes)
            else:
                what = "expected an id and then an audio file"
                self.problems.error(self._at("wav.scp", entry), what)
        return files | self._outputs(commands, homes) if commands else files

    def _outputs(self, entries: dict[str, Entry], homes: list[Path]) -> dict[str, str]:
        if self.command_output is None:
            self.problems.error(
                self._at("wav.scp", next(iter(entries.values()))),
                f"this line is a command ({len(entries)} in the file); "
                "read them, and if you trust them, pass --run-commands",
            )
            return {}
        commands = [Command.among(entry.value[:-1], homes) for entry in entries.values()]
        files = {}
        for key, output in zip(entries, run_commands(commands, self.command_output), strict=True):
            if isinstance(output, HybridError):
                self.problems.warn(self._at("wav.scp", entries[key]), str(output))
            else:
                files[key] = str(output)
        return files

    def _clips(self, tables: dict[str, dict[str, Entry]]) -> dict[str, tuple[str, Clip]]:
        """The recording and the clip of each utterance."""
        files = self._files(tables["wav.scp"])
        if "segments" not in tables:
            return {key: (key, Clip(file)) for key, file in files.items()}
        clips = {}
        for key, entry in tables["segments"].items():
            where = self._at("segments", entry)
            with self.problems.caught():
                recording, clip = _segment(entry, where)
                if recording not in files:
                    self.problems.warn(where, f'the recording "{recording}" is not in wav.scp')
                file = files.get(recording)
                clips[key] = recording, replace(clip, file=file) if file else Clip()
        used = {entry.text.split()[0] for entry in tables["segments"].values() if entry.value}
        for key, entry in tables["wav.scp"].items():
            if key not in used:
                self.problems.warn(self._at("wav.scp", entry), f'"{key}" has no line in segments')
        return clips

    def _speakers(self, tables: dict[str, dict[str, Entry]]) -> dict[str, str] | None:
        if "utt2spk" in tables:
            return {key: as_id(e.value) for key, e in tables["utt2spk"].items() if e.value}
        if "spk2utt" not in tables:
            return None
        speakers: dict[str, str] = {}
        for speaker, entry in tables["spk2utt"].items():
            for key in entry.text.split():
                if speakers.setdefault(key, speaker) != speaker:
                    what = f'"{key}" already belongs to the speaker "{speakers[key]}"'
                    self.problems.error(self._at("spk2utt", entry), what)
        return speakers


def _segment(entry: Entry, where: str) -> tuple[str, Clip]:
    """As Kaldi has it: an end of -1 is the recording's, and a channel, from 0, may follow."""
    try:
        recording, first, last, *rest = entry.text.split()
        start, end = (float(time.replace(",", ".")) for time in (first, last))
        channel = int(" ".join(rest)) + 1 if rest else None
    except ValueError:
        what = "expected an id, a recording, and then a start and an end in seconds"
        raise HybridError(f"{where}: {what}") from None
    if not (0 <= start < end < math.inf or (end == -1 and 0 <= start < math.inf)):
        raise HybridError(f"{where}: no segment runs from {first} to {last}; correct the times")
    return recording, Clip("", start, None if end == -1 else end, channel)


def find_data_dirs(corpus: Path) -> list[Path]:
    """Those in `corpus`, else in its `data`, else the folder itself."""
    for home in (corpus, corpus / "data"):
        inside = sorted(path.parent for path in home.glob("*/wav.scp"))
        found = [
            path for path in inside if not re.fullmatch(r"local|lang.*|split\d.*|\..*", path.name)
        ]
        if found and (not exists(home / "wav.scp") or "train" in map(_purpose, found)):
            faulty = (path.parent for path in home.glob("*/text") if _purpose(path.parent))
            return sorted({*found, *faulty})
        if exists(home / "wav.scp"):
            return [home, *filter(_purpose, found)]
    return []


def _purpose(folder: Path) -> str | None:
    return purpose_of(folder.name)


def _is_copy(folder: Path, original: Path) -> bool:
    """Whether Kaldi's scripts made `folder` of `original`, as they do `train_sp` or `dev_hires`."""
    if not folder.name.startswith(f"{original.name}_") or _purpose(folder) != _purpose(original):
        return False
    if _purpose(folder) != "train" and not folder.name.endswith("hires"):
        return False  # `test_noisy` may well repeat the ids of `test`.
    known = {(key, e.value) for key, e in _table(original / "text", Problems()).items()}
    own = _table(folder / "text", Problems()).items()
    return all({(key, e.value), (_AUGMENTED.sub("", key), e.value)} & known for key, e in own)


def read_data_dirs(
    folders: list[Path], corpus: Path, problems: Problems, command_output: Path | None
) -> Sets:
    """By the names of the folders. Speakers are empty where no file gives them."""
    sets: Sets = {}
    for folder in folders:
        with problems.caught():
            if len(folders) > 1 and not exists(folder / "text") and not _purpose(folder):
                problems.warn(folder, "left out, as it has no text")
            elif original := next((other for other in folders if _is_copy(folder, other)), None):
                problems.warn(folder, f"left out, as it only repeats {original.name}")
            else:
                name = "train" if folder == folders[-1].parent else folder.name
                # Even if unreadable, it keeps another from passing for the only set.
                sets[name] = []
                sets[name] = _Directory(folder, corpus, problems, command_output).utterances()
    return sets


def read_data_dir(folder: Path) -> list[Utterance]:
    """One directory, for scripts: it raises its errors, and keeps quiet about the rest."""
    found = _Directory(folder, folder.parent, problems := Problems(), None).utterances()
    problems.raise_errors()
    return in_order([replace(u, speaker=u.speaker or u.recording) for u in found])
