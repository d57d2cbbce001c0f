"""Reading back what the `data` stage stored."""

from hybrid import storage
from hybrid.corpus.utterance import Utterance, speaker_numbers
from hybrid.recipe.experiment import Experiment

UTTERANCES, PLACES, SETS = "utterances.json", "places.json", "data/sets.json"


def test_sets(exp: Experiment) -> list[str]:
    """The names of the sets beyond train and dev. If there is only one, it is `test`."""
    path = exp.root / SETS
    return storage.load_json(path) if path.exists() else []


def utterances(exp: Experiment, name: str) -> list[Utterance]:
    """Their text is the words that training and scoring use."""
    rows, places = (storage.load_json(exp.root / "data" / name / f) for f in (UTTERANCES, PLACES))
    return [Utterance.from_json(row | {"where": at}) for row, at in zip(rows, places, strict=True)]


def utterance_ids(exp: Experiment, name: str) -> list[str]:
    return [utterance.id for utterance in utterances(exp, name)]


def transcripts(exp: Experiment, name: str) -> list[list[str]]:
    return [utterance.text.split() for utterance in utterances(exp, name)]


def speakers(exp: Experiment, name: str) -> list[int]:
    return speaker_numbers(utterances(exp, name))
