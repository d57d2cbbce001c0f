"""Sets of utterances as Kaldi data directories, and their alignments as archives."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.audio import pcm_of, resample, wav
from hybrid.console import warn
from hybrid.corpus.clips import map_clips
from hybrid.corpus.utterance import Utterance
from hybrid.errors import HybridError
from hybrid.features.utterances import Utterances
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import POSITIONS
from hybrid.kaldi.archives import write_features, write_labels
from hybrid.kaldi.folders import write_table
from hybrid.textfile import write_lines

CLIPS_AT_ONCE = 500


@dataclass(frozen=True)
class Folder:
    """One that is filled under one name, and whose files point at each other by another."""

    draft: Path
    final: Path

    def inner(self, name: str) -> "Folder":
        (self.draft / name).mkdir(parents=True)
        return Folder(self.draft / name, self.final / name)

    def write_table(self, name: str, rows: Iterable[tuple[str, object]]) -> None:
        write_table(self.draft / name, rows)

    def write_index(self, stem: str, offsets: dict[str, int]) -> None:
        ark = self.final / f"{stem}.ark"
        self.write_table(f"{stem}.scp", ((key, f"{ark}:{at}") for key, at in offsets.items()))


@dataclass(frozen=True)
class KaldiSet:
    utterances: list[Utterance]
    features: Utterances

    @cached_property
    def _prefixes(self) -> list[str]:
        """Kaldi wants ids to sort as their speakers do. If not, both get the speaker's number."""
        speakers = [speaker for _, speaker in sorted((u.id, u.speaker) for u in self.utterances)]
        if speakers == sorted(speakers):
            return [""] * len(speakers)
        width = len(str(self.features.speakers[-1]))
        return [f"{number:0{width}}-" for number in self.features.speakers]

    @cached_property
    def _order(self) -> dict[str, int]:
        """The index of each utterance that has frames, by its id in Kaldi, in Kaldi's order."""
        heard = np.flatnonzero(self.features.lengths).tolist()
        return dict(sorted((self._prefixes[n] + self.utterances[n].id, n) for n in heard))

    def write_data_dir(self, folder: Folder, rate: int) -> None:
        said = {key: self.utterances[n] for key, n in self._order.items()}
        speakers = {key: self._prefixes[n] + said[key].speaker for key, n in self._order.items()}
        by_speaker = defaultdict(list)
        for key, speaker in speakers.items():
            by_speaker[speaker].append(key)
        folder.write_table("text", ((key, u.text) for key, u in said.items()))
        folder.write_table("utt2spk", speakers.items())
        folder.write_table("spk2utt", ((name, " ".join(ids)) for name, ids in by_speaker.items()))
        if any(self._prefixes):
            warn(f"{folder.final}: ids were prefixed, to sort by speaker; utt2original has the old")
            folder.write_table("utt2original", ((key, u.id) for key, u in said.items()))
        frames = ((key, self.features[n]) for key, n in self._order.items())
        folder.write_index("feats", write_features(folder.draft / "feats", frames))
        lengths = self.features.lengths
        folder.write_table("utt2num_frames", ((key, lengths[n]) for key, n in self._order.items()))
        files = _write_audio(list(said.values()), folder.inner("wav"), rate)
        folder.write_table("wav.scp", zip(said, files, strict=True))

    def write_alignments(self, folder: Folder, alignment: Ints, hmm: Hmm, names: list[str]) -> None:
        """The pdf and the phone of each frame of the utterances that were aligned."""
        spans = {key: self.features.span(range(n, n + 1)) for key, n in self._order.items()}
        aligned = {key: alignment[span] for key, span in spans.items() if alignment[span].all()}
        for stem, table in ("pdfs", hmm.pdf_of), ("phones", hmm.marked_phone_of // POSITIONS):
            labels = ((key, table[ids]) for key, ids in aligned.items())
            folder.write_index(stem, write_labels(folder.draft / stem, labels))
        folder.write_table("phones.txt", ((name, n) for n, name in enumerate(names)))
        write_lines(folder.draft / "num_pdfs", [str(hmm.num_pdfs)])


def _write_audio(utterances: list[Utterance], folder: Folder, rate: int) -> list[Path]:
    """Kaldi reads only 16-bit WAV. Files are numbered, since an id need not be a safe name."""

    def encoded(samples: Floats, own_rate: int) -> bytes:
        return pcm_of(resample(samples, own_rate, rate))

    files: list[Path] = []
    for start in range(0, len(utterances), CLIPS_AT_ONCE):
        clips = [utterance.clip for utterance in utterances[start : start + CLIPS_AT_ONCE]]
        for data in map_clips("audio", encoded, clips):
            if isinstance(data, HybridError):
                raise data
            files.append(folder.final / f"{len(files) + 1:06}.wav")
            with (folder.draft / files[-1].name).open("wb") as file:
                wav.write(file, data, rate)
    return files
