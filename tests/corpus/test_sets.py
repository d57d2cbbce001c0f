import random

import pytest

from hybrid.corpus.sets import name_sets, split
from hybrid.corpus.utterance import Clip, Utterance
from hybrid.errors import HybridError
from hybrid.problems import Problems
from tests.corpus.corpora import ids, says


def utterances(speakers, recordings=1, each=1):
    return [
        Utterance(f"s{s}-{r}-{n}", f"s{s}", f"s{s}-{r}", Clip(f"/{s}-{r}.wav", n, n + 1), "uno")
        for s in range(speakers)
        for r in range(recordings)
        for n in range(each)
    ]


def one(key, file=None):
    return Utterance(key, "ana", key, Clip(file or f"/{key}.wav"), "uno")


@pytest.mark.parametrize(
    ("found", "named"),
    [
        ("test-clean", {"train": ["test-clean"]}),
        (
            "Entrenamiento Validación Prueba",
            {"train": ["Entrenamiento"], "dev": ["Validación"], "test": ["Prueba"]},
        ),
        (
            "train_b train_a test_dev93 test_eval92",
            {"train": ["train_a", "train_b"], "dev": ["test_dev93"], "test": ["test_eval92"]},
        ),
        (
            "train dev-other dev-clean ../x TEST",
            {
                "train": ["train"],
                "dev": ["dev-clean"],
                "x": ["../x"],
                "dev-other": ["dev-other"],
                "test": ["TEST"],
            },
        ),
        ("news calls calls_test", {"train": ["calls", "news"], "test": ["calls_test"]}),
    ],
)
def test_sets_are_named_by_purpose(found, named):
    assert ids(name_sets({n: [one(n)] for n in found.split()}, "corpus", Problems())) == named


def test_merging_keeps_each_utterance_once_and_ids_apart():
    found = {"train_a": [one("1", "/a.wav"), one("2")], "train_b": [one("1", "/b.wav"), one("2")]}
    assert ids(name_sets(found, "corpus", Problems())) == {"train": ["train_a-1", "2", "train_b-1"]}


def test_a_dev_set_cut_from_train_leaves_it():
    found = {"train": [one("1"), one("2")], "train_dev": [one("2")], "train_nodev": [one("1")]}
    assert ids(name_sets(found, "corpus", Problems())) == {"train": ["1"], "dev": ["2"]}


def test_missing_sets_are_held_out_by_speaker():
    unheard = [Utterance(f"x{n}", f"x{n}", "x", Clip(), "uno") for n in range(50)]
    sets = split({"train": utterances(20, 3) + unheard}, 0.1, problems := Problems())
    speakers = [{u.speaker for u in part} for part in sets.values()]
    assert list(zip(sets, map(len, speakers), strict=True)) == [
        ("train", 16),
        ("dev", 2),
        ("test", 2),
    ]
    assert len(set.union(*speakers)) == 20
    assert problems == Problems()


def test_given_sets_stay_whole():
    given = {"noisy": [one("a")], "far": [Utterance("b", "b", "b", Clip(), "uno")]}
    sets = split({"train": utterances(2)} | given, 0.1, Problems())
    assert list(sets) == ["train", "dev", "noisy", "far"]
    assert sets.items() >= given.items()


@pytest.mark.parametrize(("shape", "unit"), [((2, 5, 3), "recordings"), ((1, 1, 3), "utterances")])
def test_few_speakers_are_split_more_finely(shape, unit):
    split({"train": utterances(*shape)}, 0.1, problems := Problems())
    assert says(problems.warnings, f"so {unit} are held out for dev and test")


def test_two_utterances_cannot_be_split():
    with pytest.raises(HybridError, match="at least 3 utterances"):
        split({"train": utterances(2)}, 0.1, Problems())


def test_any_corpus_is_parted_whole_whatever_its_order():
    rng = random.Random(0)
    for _ in range(200):
        pool = utterances(rng.randint(1, 6), rng.randint(1, 3), 3)
        train, share = rng.sample(pool, rng.randint(3, len(pool))), rng.uniform(0.001, 0.45)
        sets, again = (ids(split({"train": t}, share, Problems())) for t in (train, train[::-1]))
        assert all(sets.values())
        assert sorted(key for part in sets.values() for key in part) == sorted(u.id for u in train)
        assert sets == {name: part[::-1] for name, part in again.items()}


def test_the_whole_that_sets_were_cut_from_is_no_test_set():
    found = {"train": [one("1")], "test": [one("2")], "all": [one("1"), one("2")]}
    assert ids(name_sets(found, "corpus", Problems())) == {"train": ["1"], "test": ["2"]}
