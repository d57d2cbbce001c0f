"""What training shares with the sets that judge it."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf

from hybrid.corpus.utterance import Clip, Utterance
from hybrid.errors import some
from hybrid.validation.corpus import ReadCorpus

TOUCHING = 0.5
"""In seconds: neighbouring segments often overlap by less than this."""


def _overlap(one: Clip, other: Clip) -> bool:
    common = min(one.end or inf, other.end or inf) - max(one.start, other.start)
    return common > TOUCHING and one.channel == other.channel


def _same_audio(corpus: ReadCorpus, name: str) -> Iterator[tuple[Utterance, Utterance]]:
    train = corpus.sets["train"]
    by_digest, by_file = {corpus.sounds[u.clip].digest: u for u in train}, defaultdict(list)
    for utterance in train:
        by_file[utterance.clip.file].append(utterance)
    for utterance in corpus.sets[name]:
        if sound := corpus.sounds.get(utterance.clip):
            near = (u for u in by_file[utterance.clip.file] if _overlap(u.clip, utterance.clip))
            if twin := by_digest.get(sound.digest) or next(near, None):
                yield utterance, twin


def check_overlap(corpus: ReadCorpus, name: str) -> str:
    """Warns of the speakers and audio that a set shares with train, and sums up in a line."""
    train, own = corpus.sets["train"], corpus.sets[name]
    speakers = sorted({u.speaker for u in own} & {u.speaker for u in train})
    if speakers and name in corpus.source.sets:
        corpus.problems.warn(name, f"speakers shared with train flatter the WER: {some(speakers)}")
    twins = list(_same_audio(corpus, name))
    for utterance, twin in twins:
        corpus.problems.warn(utterance.where, f"this audio is in train too, at {twin.where}")
    texts = {u.text for u in train if u.text}
    sentences = f"{sum(u.text in texts for u in own)} of its {len(own)} sentences"
    audio = f"the audio of {len(twins)} utterance(s)"
    return f"{name} shares with train {len(speakers)} speaker(s), {audio}, and {sentences}."
