"""What there is to decode: a corpus's audio, or the features that Kaldi made of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hybrid.console import warn
from hybrid.corpus.datadir import read_data_dirs, read_table
from hybrid.corpus.layouts import read_corpus
from hybrid.corpus.utterance import Clip, Sets, Utterance, in_order, speaker_numbers
from hybrid.errors import HybridError, some
from hybrid.features.extraction import Extractor
from hybrid.features.utterances import Utterances
from hybrid.kaldi.archives import read_features
from hybrid.problems import Problems
from hybrid.settings import CorpusOptions
from hybrid.speech import extract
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


def stored_sets(folders: list[Path], extractor: Extractor) -> Iterator[HeardSet]:
    """From `feats.scp`, which must hold what `extractor` would give."""
    nothing = extractor.compute(np.zeros(0, np.float32))
    dim = nothing.shape[1]
    for folder in folders:
        scp, text = folder / "feats.scp", folder / "text"
        texts = {key: e.text for key, e in read_table(text).items()} if text.exists() else {}
        ids = list(read_table(scp))
        if texts and (extra := [key for key in ids if key not in texts]):
            warn(f"{text}: left out for want of a transcript: {some(extra)}")
        speakers = {key: key for key in texts} | _speakers(folder, ids)
        utterances = in_order(
            [Utterance(k, speakers[k], k, Clip(), texts.get(k, "")) for k in texts or ids]
        )
        found = read_features(scp, [utterance.id for utterance in utterances])
        frames = [f if isinstance(f, np.ndarray) and len(f) else nothing for f in found]
        if other := {f.shape[1] for f in frames} - {dim}:
            raise HybridError(f"{scp}: it has {min(other)} features a frame; the model takes {dim}")
        features = Utterances.join(frames, speaker_numbers(utterances))
        failures = [str(f) for f in found if isinstance(f, HybridError)]
        yield _heard(folder.name if len(folders) > 1 else "", utterances, features, failures)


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
            yield _heard(name if len(sets) > 1 else "", utterances, *extract(extractor, utterances))


def heard_sets(
    corpus: Path, options: CorpusOptions, extractor: Extractor, stored: bool, run_commands: bool
) -> Iterator[HeardSet]:
    """From `feats.scp` if `stored`, or if there is no `wav.scp` beside it."""
    folders = _feature_dirs(corpus)
    if stored and not folders:
        raise HybridError(f"{corpus}: there is no feats.scp here")
    if stored or (folders and not any((folder / "wav.scp").exists() for folder in folders)):
        return stored_sets(folders, extractor)
    return _audio_sets(corpus, options, extractor, run_commands)
