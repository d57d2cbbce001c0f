"""Reading back what the `data` stage stored."""

from dataclasses import replace

from hybrid import storage
from hybrid.corpus.utterance import Clip, Utterance, speaker_numbers
from hybrid.recipe.experiment import Experiment

UTTERANCES, SETS = "utterances.json", "data/sets.json"


def test_sets(exp: Experiment) -> list[str]:
    """The names of the sets beyond train and dev. If there is only one, it is `test`."""
    path = exp.root / SETS
    return storage.load_json(path) if path.exists() else []


def utterances(exp: Experiment, name: str) -> list[Utterance]:
    """Their text is the words that training and scoring use."""
    rows = storage.load_json(exp.root / "data" / name / UTTERANCES)
    return [replace(Utterance(**row), clip=Clip(**row["clip"])) for row in rows]


def utterance_ids(exp: Experiment, name: str) -> list[str]:
    return [utterance.id for utterance in utterances(exp, name)]


def transcripts(exp: Experiment, name: str) -> list[list[str]]:
    return [utterance.text.split() for utterance in utterances(exp, name)]


def speakers(exp: Experiment, name: str) -> list[int]:
    return speaker_numbers(utterances(exp, name))
