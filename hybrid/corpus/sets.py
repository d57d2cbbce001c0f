"""A corpus's train, dev and test sets."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from math import ceil
from operator import attrgetter
from pathlib import Path

from hybrid.accents import composed
from hybrid.corpus.names import purpose_of, purposes
from hybrid.corpus.utterance import Sets, Utterance, in_order
from hybrid.errors import HybridError, some
from hybrid.problems import Problems

Grouping = Callable[[Utterance], str]
_GROUPINGS: dict[str, Grouping] = {
    "speaker": attrgetter("speaker"),
    "recording": attrgetter("recording"),
    "utterance": attrgetter("id"),
}


def _folder_name(name: str, taken: Sets) -> str:
    safe = re.sub(r"[^\w-]+", "_", composed(name)).strip("_-")[:60] or "set"
    while safe.casefold() in map(str.casefold, taken):
        safe += "_"
    return safe


def _merged(parts: Sets) -> list[Utterance]:
    """Each utterance once. An id that parts use for different audio takes the part's name."""
    distinct: dict[tuple[str, object], tuple[str, Utterance]] = {}
    for name, utterances in parts.items():
        for utterance in utterances:
            distinct.setdefault((utterance.id, utterance.clip), (name, utterance))
    uses = Counter(key for key, _ in distinct)
    return [
        u if uses[u.id] == 1 else _prefixed(u, _folder_name(name, {}))
        for name, u in distinct.values()
    ]


def _prefixed(utterance: Utterance, part: str) -> Utterance:
    return replace(
        utterance, id=f"{part}-{utterance.id}", recording=f"{part}-{utterance.recording}"
    )


def name_sets(found: Sets, corpus: Path, problems: Problems) -> Sets:
    """From a corpus's own names to "train", "dev" and those of the test sets."""
    if len(found) == 1:
        found = {"train": next(iter(found.values()))}
    found = {name: found[name] for name in sorted(found, key=str.casefold) if found[name]}
    train = [name for name in found if purpose_of(name) == "train"]
    if not train and (train := [name for name in found if not purpose_of(name)]):
        problems.warn(corpus, f"no set is named train, so training takes {some(train)}")
    # Kaldi's recipes cut `train_dev` out of a `train` that still holds it.
    cut = {
        u for name in found if name not in train and "train" in purposes(name) for u in found[name]
    }
    merged = _merged({name: found.pop(name) for name in train})
    sets = {"train": [u for u in merged if u not in cut] if cut else merged, "dev": []}
    for name in [name for name in found if not purpose_of(name) and merged]:
        if set(merged) <= set(found[name]):
            problems.warn(corpus, f'the set "{name}" is left out, as it holds all of train')
            del found[name]
    if dev := next((name for name in found if purpose_of(name) == "dev"), None):
        sets["dev"] = found.pop(dev)
    for name, utterances in found.items():
        plain = len(found) == 1 or name.casefold() == "test"
        sets[_folder_name("test" if plain else name, sets)] = utterances
    return {name: utterances for name, utterances in sets.items() if utterances}


def hold_out(
    utterances: list[Utterance], share: float, group: Grouping = _GROUPINGS["speaker"]
) -> tuple[list[Utterance], list[Utterance]]:
    """The utterances that stay, and those of about `share` of the speakers, or of other groups.

    Speakers are drawn by a hash of their names, so that neither the seed nor the order of lines
    moves anyone. Those who hold much of the corpus are taken last.
    """
    sizes = Counter(map(group, utterances))
    large = 2 * share * len(utterances)
    order = sorted(
        sizes, key=lambda name: (max(sizes[name], large), sha256(name.encode()).digest())
    )
    held = set(order[: max(1, round(share * len(sizes)))])
    return (
        [utterance for utterance in utterances if group(utterance) not in held],
        [utterance for utterance in utterances if group(utterance) in held],
    )


def split(sets: Sets, share: float, problems: Problems) -> Sets:
    """Train, dev and at least one test set. Those that are missing are held out of train."""
    train = [utterance for utterance in sets.get("train", []) if utterance.clip.file]
    given = {name: part for name, part in sets.items() if name != "train" and part}
    missing = ["test"] * (given.keys() <= {"dev"}) + ["dev"] * ("dev" not in given)
    if not train:
        raise HybridError("there is nothing to train on: no audio of the train set can be used")
    wanted = " and ".join(reversed(missing))
    enough = (unit for unit, of in _GROUPINGS.items() if len(set(map(of, train))) > len(missing))
    if not (unit := next(enough, None)):
        raise HybridError(
            f"training needs at least {len(missing) + 1} utterances, as some are held out for "
            f"{wanted}, and the corpus has {len(train)} with audio; add recordings, "
            "or give the times of the sentences in a long one"
        )
    if unit != "speaker":
        problems.warn(
            "train",
            f"there are too few speakers to hold any out, so {unit}s are held out for {wanted}; "
            "the WER then holds for these voices only",
        )
    for name in missing:
        train, given[name] = hold_out(train, share, _GROUPINGS[unit])
    return {"train": train, "dev": given.pop("dev"), **given}


def _drawn_speakers(utterances: list[Utterance]) -> list[str]:
    return sorted({u.speaker for u in utterances}, key=lambda name: sha256(name.encode()).digest())


def with_fold(sets: Sets, part: int, parts: int) -> Sets:
    """For cross-validation: one of the `parts` of train's speakers, from 1, is the test set."""
    if len(speakers := _drawn_speakers(sets["train"])) < parts:
        raise HybridError(f"{parts} folds need as many speakers, and train has {len(speakers)}")
    held = set(speakers[part - 1 :: parts])
    train, test = ([u for u in sets["train"] if (u.speaker in held) == side] for side in (0, 1))
    return {"train": train, "dev": sets["dev"], "test": test}


def share_of(utterances: list[Utterance], share: float) -> list[Utterance]:
    """Whole speakers but for the last. A larger share holds all of a smaller one."""
    place = {name: number for number, name in enumerate(_drawn_speakers(utterances))}
    drawn = sorted(utterances, key=lambda utterance: place[utterance.speaker])
    return in_order(drawn[: ceil(share * len(drawn))])
