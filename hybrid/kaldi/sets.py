"""What there is to decode: a corpus's audio, or the features that Kaldi made of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hybrid.arrays import Floats
from hybrid.console import warn
from hybrid.corpus.datadir import read_data_dirs, read_table
from hybrid.corpus.layouts import read_corpus
from hybrid.corpus.utterance import Clip, Sets, Utterance, in_order, speaker_numbers
from hybrid.errors import HybridError, some
from hybrid.features.extraction import Extractor
from hybrid.features.store import open_features
from hybrid.features.utterances import Utterances
from hybrid.kaldi.archives import Index
from hybrid.problems import Problems
from hybrid.settings import CorpusOptions
from hybrid.speech import extract_into
from hybrid.textfile import write_lines


@dataclass(frozen=True)
class HeardSet:
    name: str
    """Empty if it is the only one."""
    utterances: list[Utterance]
    features: Utterances


def _heard(
    name: str, utterances: list[Utterance], features: Utterances, failures: list[str]
) -> HeardSet:
    if not len(features.frames):
        raise HybridError(f"there is nothing to decode: {some(failures or ['no frames'], 1)}")
    for failure in failures:
        warn(f"taken to have no words: {failure}")
    return HeardSet(name, utterances, features)


def _feature_dirs(corpus: Path) -> list[Path]:
    for pattern in ("feats.scp", "*/feats.scp", "data/*/feats.scp"):
        if found := sorted(p.parent for p in corpus.glob(pattern) if p.parent.name[:1] != "."):
            return found
    return []


def _speakers(folder: Path, ids: list[str]) -> dict[str, str]:
    if (path := folder / "utt2spk").exists():
        speakers = {key: entry.text for key, entry in read_table(path).items() if entry.text}
    elif (path := folder / "spk2utt").exists():
        speakers = {key: name for name, row in read_table(path).items() for key in row.text.split()}
    else:
        warn(f"{folder} has no utt2spk, so each utterance counts as a speaker of its own")
        return {key: key for key in ids}
    if missing := [key for key in ids if key not in speakers]:
        raise HybridError(f"{path}: no speaker is given for {some(missing)}")
    return speakers


def _listed(folder: Path, index: Index) -> list[Utterance]:
    text, ids = folder / "text", list(index.lines)
    if not ids:
        raise HybridError(f"{index.scp}: it is empty, so there is nothing to decode")
    texts = {key: e.text for key, e in read_table(text).items()} if text.exists() else {}
    if texts and (extra := [key for key in ids if key not in texts]):
        warn(f"{text}: left out for want of a transcript: {some(extra)}")
    speakers = {key: key for key in texts} | _speakers(folder, ids)
    return in_order([Utterance(k, speakers[k], k, Clip(), texts.get(k, "")) for k in texts or ids])


def _stored(index: Index, utterances: list[Utterance], dim: int) -> tuple[Utterances, list[str]]:
    """Each is read once to be checked, and again when it is needed. As in `hybrid.speech`, one
    that cannot be read has no frames."""
    lengths, failures = np.zeros(len(utterances), int), []
    for number, utterance in enumerate(utterances):
        try:
            lengths[number], width = index.features(utterance.id).shape
        except HybridError as error:
            failures.append(str(error))
        if lengths[number] and width != dim:
            raise HybridError(
                f"{index.scp}: it has {width} features a frame; the model takes {dim}"
            )

    def read(n: int) -> Floats:
        return index.features(utterances[n].id) if lengths[n] else np.empty((0, dim), np.float32)

    return Utterances.made_by(read, lengths, np.array(speaker_numbers(utterances))), failures


def stored_sets(folders: list[Path], extractor: Extractor) -> Iterator[HeardSet]:
    """From `feats.scp`, which must hold what `extractor` would give."""
    dim = extractor.compute(np.zeros(0, np.float32)).shape[1]
    for folder in folders:
        utterances = _listed(folder, index := Index(folder / "feats.scp"))
        name = folder.name if len(folders) > 1 else ""
        yield _heard(name, utterances, *_stored(index, utterances, dim))


def _untranscribed(folder: Path, work: Path, problems: Problems, commands: Path | None) -> Sets:
    """A data directory without `text` is read as a copy of it that has an empty one."""
    (copy := work / "copy").mkdir()
    for name in ("wav.scp", "segments", "utt2spk", "spk2utt"):
        if (folder / name).exists():
            (copy / name).write_bytes((folder / name).read_bytes())
    listed = folder / ("segments" if (folder / "segments").exists() else "wav.scp")
    write_lines(copy / "text", read_table(listed))
    above = folder.resolve().parent
    home = above.parent if above.name == "data" else folder
    found = [u for part in read_data_dirs([copy], home, problems, commands).values() for u in part]
    for messages in (problems.errors, problems.warnings):
        messages[:] = [message.replace(str(copy), str(folder)) for message in messages]
    return {"": in_order([replace(u, speaker=u.speaker or u.recording) for u in found])}


def _audio_sets(
    corpus: Path, options: CorpusOptions, extractor: Extractor, run_commands: bool
) -> Iterator[HeardSet]:
    with TemporaryDirectory() as work:
        problems, commands = Problems(), Path(work, "commands") if run_commands else None
        if (corpus / "wav.scp").exists() and not (corpus / "text").exists():
            sets = _untranscribed(corpus, Path(work), problems, commands)
        else:
            sets = read_corpus(corpus, options, problems, commands).sets
        for warning in problems.warnings:
            warn(warning)
        problems.raise_errors()
        for name, utterances in sets.items():
            failures = extract_into(Path(work), extractor, utterances)
            features = open_features(Path(work))
            yield _heard(name if len(sets) > 1 else "", utterances, features, failures)


def heard_sets(
    corpus: Path, options: CorpusOptions, extractor: Extractor, stored: bool, run_commands: bool
) -> Iterator[HeardSet]:
    """From `feats.scp` if `stored`, or if there is no `wav.scp` beside it.

    The features of a large set stay on disk, and last only until the next set is taken.
    """
    folders = _feature_dirs(corpus)
    if stored and not folders:
        raise HybridError(f"{corpus}: there is no feats.scp here")
    if stored or (folders and not any((folder / "wav.scp").exists() for folder in folders)):
        return stored_sets(folders, extractor)
    return _audio_sets(corpus, options, extractor, run_commands)
