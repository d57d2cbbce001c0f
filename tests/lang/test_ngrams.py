import gzip
import itertools

import numpy as np
import pytest

from hybrid.errors import HybridError
from hybrid.lang import kneser_ney
from hybrid.lang.arpa import arpa_lines, read_arpa
from hybrid.textfile import write_lines
from tests.oracles import log10_probability
from tests.support import SHARED, needs_shared, write

ARPA = "\\data\\\nngram 1=3\nngram 2=1\n\\1-grams:\n-1 </s>\n-99 <s> -0.5\n-0.3 sí\n\\2-grams:\n-0.1 <s> sí\n\\end\\\n"  # noqa: E501
NGRAMS = {("</s>",): (-1, 0), ("<s>",): (-99, -0.5), ("sí",): (-0.3, 0), ("<s>", "sí"): (-0.1, 0)}


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("sentences", [1, 3, 400])
def test_every_history_sums_to_one_also_after_a_round_trip(order, sentences, tmp_path):
    rng = np.random.default_rng(sentences)
    text = [[f"w{n % 40}" for n in rng.zipf(1.5, rng.integers(6))] for _ in range(sentences)]
    write_lines(tmp_path / "lm.arpa", arpa_lines(kneser_ney.estimate(text, order, ["unseen"])))
    ngrams = read_arpa(tmp_path / "lm.arpa")
    words = [ngram[0] for ngram in ngrams if len(ngram) == 1]
    for history in itertools.product(["<s>", "w1", "w2", "unseen"], repeat=order - 1):
        total = sum(10 ** log10_probability(ngrams, history, word) for word in words)
        assert total == pytest.approx(1, abs=1e-4)


def test_probabilities_worked_by_hand():
    # Distinct predecessors: a 1, b 2, </s> 1; discounts of 0.5 and 1 spare half for the 3 words.
    ngrams = kneser_ney.estimate([["a", "b"], ["b"]], 2)
    assert 10 ** ngrams[("b",)][0] == pytest.approx(1 / 4 + 0.5 / 3)
    assert 10 ** ngrams[("a", "b")][0] == pytest.approx(0.5 + 0.5 * (1 / 4 + 0.5 / 3))


def test_arpa_as_toolkits_write_it(tmp_path):
    messy = "\ufeffA preamble\n" + ARPA.replace("1=", " 1=   ").replace(
        "\\end", "\\3-grams:\n\\end"
    )
    (path := tmp_path / "lm.arpa.gz").write_bytes(
        gzip.compress(messy.replace("\n", "\r\n\r\n").encode())
    )
    assert read_arpa(path) == NGRAMS


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.3 sí", "sí -0.3", "lm.arpa:7: expected"),
        ("-0.3", "nan", "lm.arpa:7: expected"),
        ("-0.1 <s> sí", "-0.1 sí", "lm.arpa:9: expected"),
        ("-0.3 sí\n", "", "lm.arpa:2: 3 1-grams are announced, but 2 follow"),
        ("\\end\\", "", "cut short"),
        ("\\data\\", "", "not an ARPA"),
        ("</s>", "end", "no sentence could end"),
    ],
)
def test_damaged_arpa(old, new, message, tmp_path):
    with pytest.raises(HybridError, match=message):
        read_arpa(write(tmp_path / "lm.arpa", ARPA.replace(old, new)))


@needs_shared
@pytest.mark.parametrize(
    ("name", "size"), [("kaldi/input.arpa", 8), ("pocketsphinx/turtle.lm", 480)]
)
def test_other_toolkits_files(name, size):
    assert len(read_arpa(SHARED / "formats/arpa" / name)) == size
