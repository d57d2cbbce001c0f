"""A corpus's train, dev and test sets."""

from collections import Counter
from hashlib import sha256
from pathlib import Path

from hybrid.console import warn
from hybrid.corpus.datadir import read_data_dir
from hybrid.corpus.utterance import Utterance
from hybrid.errors import HybridError, some


def hold_out(utterances: list[Utterance], share: float) -> tuple[list[Utterance], list[Utterance]]:
    """The utterances that stay, and those of about `share` of the speakers.

    Speakers are drawn by a hash of their names, so that neither the seed nor the order of lines
    moves anyone. Those who hold much of the corpus are taken last.
    """
    sizes = Counter(utterance.speaker for utterance in utterances)
    large = 2 * share * len(utterances)
    order = sorted(
        sizes, key=lambda name: (max(sizes[name], large), sha256(name.encode()).digest())
    )
    held = set(order[: max(1, round(share * len(sizes)))])
    return (
        [utterance for utterance in utterances if utterance.speaker not in held],
        [utterance for utterance in utterances if utterance.speaker in held],
    )


def read_sets(corpus: Path, held_out_share: float) -> dict[str, list[Utterance]]:
    """Reads `train`, `dev` and `test`, and splits off from train those that are missing."""
    train = corpus / "train" if (corpus / "train").is_dir() else corpus
    if not (train / "wav.scp").exists():
        raise HybridError(f"{corpus}: found neither train/wav.scp nor wav.scp")
    sets = {"train": [u for u in read_data_dir(train, corpus) if u.clip.file]}
    for name in ("test", "dev"):
        if (corpus / name).is_dir():
            sets[name] = read_data_dir(corpus / name, corpus)
            own = {utterance.speaker for utterance in sets[name]}
            for other, utterances in sets.items():
                if other != name and (shared := sorted(own & {u.speaker for u in utterances})):
                    warn(f"{name} shares speakers with {other}, which flatters WER: {some(shared)}")
            continue
        sets["train"], sets[name] = hold_out(sets["train"], held_out_share)
        if not sets["train"]:
            raise HybridError(
                f"{corpus}: too few speakers to split off {name}; add {name}/ or more speakers"
            )
    return {name: sets[name] for name in ("train", "dev", "test")}
