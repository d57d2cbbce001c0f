"""What there is to decode: a corpus's audio, or the features that Kaldi made of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hybrid.arrays import Floats
from hybrid.console import warn
from hybrid.corpus.clips import map_clips
from hybrid.corpus.datadir import read_data_dirs, read_table
from hybrid.corpus.layouts import read_corpus
from hybrid.corpus.utterance import Clip, Sets, Utterance, in_order, speaker_numbers
from hybrid.errors import HybridError, some
from hybrid.features.extraction import Extractor
from hybrid.features.utterances import Utterances
from hybrid.kaldi.archives import read_features
from hybrid.problems import Problems
from hybrid.settings import CorpusOptions
from hybrid.textfile import write_lines


@dataclass(frozen=True)
class HeardSet:
    name: str
    """Empty if it is the only one."""
    utterances: list[Utterance]
    features: Utterances

    @classmethod
    def of(
        cls, name: str, utterances: list[Utterance], found: list[Floats | HybridError]
    ) -> "HeardSet":
        """An utterance that cannot be read gets no frames."""
        heard = [frames for frames in found if not isinstance(frames, HybridError) and len(frames)]
        problems = [str(error) for error in found if isinstance(error, HybridError)]
        if not heard:
            raise HybridError(f"there is nothing to decode: {some(problems or ['no frames'], 1)}")
        for problem in problems:
            warn(f"taken to have no words: {problem}")
        frames = [heard[0][:0] if isinstance(f, HybridError) or not len(f) else f for f in found]
        return cls(name, utterances, Utterances.join(frames, speaker_numbers(utterances)))


def feature_dirs(corpus: Path) -> list[Path]:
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
    dim = extractor.compute(np.zeros(0, np.float32)).shape[1]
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
        if other := {f.shape[1] for f in found if isinstance(f, np.ndarray) and len(f)} - {dim}:
            raise HybridError(f"{scp}: it has {min(other)} features a frame; the model takes {dim}")
        yield HeardSet.of(folder.name if len(folders) > 1 else "", utterances, found)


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


def audio_sets(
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
            found = map_clips("features", extractor.of_samples, [u.clip for u in utterances])
            yield HeardSet.of(name if len(sets) > 1 else "", utterances, found)
