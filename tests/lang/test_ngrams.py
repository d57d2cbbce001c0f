import gzip
import itertools
import math
import random

import numpy as np
import pytest

from hybrid.errors import HybridError
from hybrid.graph.grammar import ngram_fst
from hybrid.lang import arpa, kneser_ney
from hybrid.lang.arpa import read_arpa, write_arpa
from hybrid.lang.backoff import advance
from tests.ngram_tables import as_dict, from_dict
from tests.oracles import log10_probability
from tests.support import SHARED, needs_shared, write

ARPA = "\\data\\\nngram 1=3\nngram 2=1\n\\1-grams:\n-1 </s>\n-99 <s> -0.5\n-0.3 sí\n\\2-grams:\n-0.1 <s> sí\n\\end\\\n"  # noqa: E501
NGRAMS = {("</s>",): (-1, 0), ("<s>",): (-99, -0.5), ("sí",): (-0.3, 0), ("<s>", "sí"): (-0.1, 0)}


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("sentences", [1, 3, 400])
def test_every_history_sums_to_one_also_after_a_round_trip(order, sentences, tmp_path):
    rng = np.random.default_rng(sentences)
    text = [[f"w{n % 40}" for n in rng.zipf(1.5, rng.integers(6))] for _ in range(sentences)]
    write_arpa(tmp_path / "lm.arpa", kneser_ney.estimate(text, order, ["unseen"]))
    ngrams = as_dict(read_arpa(tmp_path / "lm.arpa"))
    words = [ngram[0] for ngram in ngrams if len(ngram) == 1]
    for history in itertools.product(["<s>", "w1", "w2", "unseen"], repeat=order - 1):
        total = sum(10 ** log10_probability(ngrams, history, word) for word in words)
        assert total == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("text", [[], [[]], [["a"]], [["a"]] * 9, [["a", "a", "a"], ["b"]]])
@pytest.mark.parametrize("order", [1, 3, 5])
def test_the_least_text_gives_a_valid_model(text, order):
    ngrams = as_dict(kneser_ney.estimate(text, order, ["a", "b"]))
    for history in itertools.product(["<s>", "a", "b"], repeat=order - 1):
        each = [10 ** log10_probability(ngrams, history, word) for word in ("a", "b", "</s>")]
        assert sum(each) == pytest.approx(1, abs=1e-5)
        assert min(each) > 1e-9


def test_probabilities_worked_by_hand():
    # Distinct predecessors: a 1, b 2, </s> 1; discounts of 0.5 and 1 spare half for the 3 words.
    ngrams = as_dict(kneser_ney.estimate([["a", "b"], ["b"]], 2))
    assert 10 ** ngrams[("b",)][0] == pytest.approx(1 / 4 + 0.5 / 3, abs=1e-5)
    assert 10 ** ngrams[("a", "b")][0] == pytest.approx(0.5 + 0.5 * (1 / 4 + 0.5 / 3), abs=1e-5)


def test_arpa_as_toolkits_write_it(tmp_path):
    messy = "\ufeffA preamble\n" + ARPA.replace("1=", " 1=   ").replace(
        "\\end", "\\3-grams:\n\\end"
    )
    (path := tmp_path / "lm.arpa.gz").write_bytes(
        gzip.compress(messy.replace("\n", "\r\n\r\n").encode())
    )
    assert as_dict(read_arpa(path)) == NGRAMS


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.3 sí", "sí -0.3", "lm.arpa:7: expected"),
        ("-0.3", "nan", "lm.arpa:7: expected"),
        ("-0.1 <s> sí", "-0.1 sí", "lm.arpa:9: expected"),
        ("-0.3 sí\n", "", "lm.arpa:2: 3 1-grams are announced, but 2 follow"),
        ("\\end\\", "", "cut short"),
        ("\\data\\", "", "not an ARPA"),
        ("-0.3", "-0,3", "lm.arpa:7: expected"),
        ("-0.3", "0.3", "lm.arpa:7: expected"),
        ("<s> sí", "sí -0.2", 'lm.arpa:9: "-0.2" is not among the 1-grams'),
        ("sí", "#0", 'lm.arpa:7: "#0" is reserved'),
        ("sí", "<eps>", 'lm.arpa:7: "<eps>" is reserved'),
        ("2-grams", "33-grams", "lm.arpa:8: the order may be 32 at most"),
        ("\\data\\", "iARPA\n\\data\\", "lm.arpa:1: .*compile-lm"),
        ("-0.3", "\0-0.3", "lm.arpa:7: remove the control character"),
        ("</s>", "end", "no sentence could end"),
    ],
)
@pytest.mark.parametrize("block", [1, 20, 9999])
def test_damaged_arpa(old, new, message, block, tmp_path, monkeypatch):
    monkeypatch.setattr(arpa, "BLOCK_CHARACTERS", block)
    with pytest.raises(HybridError, match=message):
        read_arpa(write(tmp_path / "lm.arpa", ARPA.replace(old, new)))


def test_all_mistakes_are_listed_up_to_a_limit(tmp_path):
    text = ARPA.replace("-99", "x").replace("-0.1", "y").replace("2=1", "2=5")
    with pytest.raises(HybridError) as raised:
        read_arpa(write(tmp_path / "lm.arpa", text))
    assert [message.split(":")[1] for message in raised.value.args] == ["6", "9", "3"]
    with pytest.raises(HybridError, match=r"the rest is not checked$") as raised:
        read_arpa(write(tmp_path / "lm.arpa", ARPA.replace("-0.3 sí\n", "x\n" * 999)))
    assert len(raised.value.args) == 51


def test_marks_may_be_in_capitals(tmp_path):
    text = ARPA.replace("s>", "S>").replace("-1 ", "-2 <UNK>\n-1 ")
    assert as_dict(read_arpa(write(tmp_path / "lm.arpa", text))) == NGRAMS | {("<unk>",): (-2, 0)}
    both = ARPA.replace("-1 ", "-2 <S>\n-1 ")
    assert as_dict(read_arpa(write(tmp_path / "lm.arpa", both))) == NGRAMS | {("<S>",): (-2, 0)}


def test_of_entries_that_become_one_the_likelier_counts(tmp_path):
    text = ARPA.replace("-0.3 sí", "-0.7 sí -1\n-0.3 si\u0301\n-0.9 SÍ -2")
    assert as_dict(read_arpa(write(tmp_path / "lm.arpa", text)).renamed({"SÍ": "sí"})) == NGRAMS


@pytest.mark.parametrize("name", ["lm", "lm.gz", "lm.bz2", "lm.XZ"])
def test_odd_words_survive_writing(name, tmp_path):
    ngrams = kneser_ney.estimate([["%s", "\\end\\", "-1.5"], ["100%", "\\2-grams:"]], 3)
    write_arpa(tmp_path / name, ngrams)
    assert as_dict(read_arpa(tmp_path / name)) == as_dict(ngrams)


def test_a_no_break_space_is_part_of_a_word(tmp_path):
    ngrams = read_arpa(write(tmp_path / "lm.arpa", ARPA.replace("sí", "10\xa0000")))
    assert as_dict(ngrams)["<s>", "10\xa0000"] == (-0.1, 0)


def check_sentence_scores(model, ngrams, rng):
    """The scorer, and G backing off only where it must, against the recursive definition."""
    words = [w for w, *longer in ngrams if not longer and w not in ("<s>", "</s>")]
    ids, order = {word: n for n, word in enumerate(words, 2)}, max(map(len, ngrams))
    g = ngram_fst(model, ids, backoff_label=1)
    leaving = [
        {label: (cost, target) for label, _, cost, target in g.arcs[first:last].tolist()}
        | ({"</s>": (final, None)} if final < math.inf else {})
        for first, last, final in zip(g.first_arc, g.first_arc[1:], g.final.tolist(), strict=False)
    ]
    for _ in range(100):
        pieces = rng.choices(list(ngrams), k=rng.randrange(4))
        sentence = ("<s>", *(word for piece in pieces for word in piece if word in ids), "</s>")
        state, total, expected = g.start, 0, 0
        for n, word in enumerate(sentence[1:], 1):
            expected += log10_probability(ngrams, sentence[max(0, n + 1 - order) : n], word)
            label = None
            while label != ids.get(word, word):
                label = ids.get(word, word) if ids.get(word, word) in leaving[state] else 1
                cost, state = leaving[state][label]
                total += cost
        assert total == pytest.approx(-math.log(10) * expected, abs=1e-3), sentence
        assert model.log_probabilities([[], sentence[1:-1]])[1] == pytest.approx(-total, abs=1e-3)
        state = model.scorer.start
        for word in model.word_ids(sentence[1:]):
            score, state = advance(model.scorer, state, word)
            total += score
        assert total == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("seed", range(40))
def test_g_scores_sentences_whatever_was_pruned(seed):
    """Histories, back-off weights and `<s>` itself may each be absent."""
    rng = random.Random(seed)
    kept = [("a",), ("b",), ("</s>",), *[("<s>",)] * (seed % 2)]
    for inner in range(rng.randrange(4)):
        every = itertools.product(["<s>", "a", "b"], *["ab"] * inner, ["a", "b", "</s>"])
        kept += [words for words in every if rng.random() < 0.4]
    ngrams = {words: (-rng.random(), rng.choice([0, rng.uniform(-1, 0.3)])) for words in kept}
    check_sentence_scores(from_dict(ngrams), ngrams, rng)


@needs_shared
@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("kaldi/0.1k_3gram_unpruned.arpa", 628),
        ("kaldi/input.arpa", 8),
        ("kaldi/missing_backoffs.arpa", 8),
        ("kaldi/missing_bos.arpa", 6),
        ("kaldi/task.arpabo", 4),
        ("kaldi/unused_backoffs.arpa", 12),
        ("pocketsphinx/100.lm.bz2", 2789),
        ("pocketsphinx/100.lm.gz", 2789),
        ("pocketsphinx/turtle.lm", 480),
        ("pocketsphinx/turtle.ug.lm", 91),
    ],
)
def test_other_toolkits_files(name, size):
    ngrams = read_arpa(SHARED / "formats/arpa" / name)
    assert len(ngrams) == size
    check_sentence_scores(ngrams, as_dict(ngrams), random.Random(0))
