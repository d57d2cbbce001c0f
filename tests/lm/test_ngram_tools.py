import itertools
import math
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest

from hybrid.errors import HybridError
from hybrid.lang.arpa import read_arpa, write_arpa
from hybrid.lang.kneser_ney import estimate
from hybrid.lm import mixing, pruning
from hybrid.lm.normalising import normalised
from tests.ngram_tables import as_dict, from_dict
from tests.oracles import log10_probability
from tests.support import write


def random_text(rng, words, sentences=40):
    return [
        [words[n % len(words)] for n in rng.zipf(1.6, rng.integers(6))] for _ in range(sentences)
    ]


def chain_text(rng, sentences):
    """Each word depends on the last, and both follow Zipf's law."""
    text = []
    for _ in range(sentences):
        text.append([f"w{(word := rng.zipf(1.3) % 30000)}"])
        for draw in rng.zipf(1.3, rng.integers(3, 20)) % 30000:
            word = draw if rng.random() < 0.5 else (7 * word + draw) % 30000
            text[-1].append(f"w{word}")
    return text


def assert_sums_to_one(ngrams):
    entries = as_dict(ngrams)
    for length in range(len(ngrams.sizes)):
        for history in itertools.product(ngrams.words, repeat=length):
            total = sum(10 ** log10_probability(entries, history, word) for word in ngrams.words)
            assert total == pytest.approx(1, abs=2e-4), history


def test_estimates_follow_chen_and_goodman():
    text = chain_text(np.random.default_rng(0), 300)
    padded = [("<s>", *sentence, "</s>") for sentence in text]
    counts = Counter(s[max(0, n - 3) : n] for s in padded for n in range(2, len(s) + 1))
    for order in 3, 2:
        counts.update([ngram[1:] for ngram in counts if len(ngram) == order])
    often = Counter((len(ngram), count) for ngram, count in counts.items())

    def discount(ngram):
        k, n = min(counts[ngram], 3), [often[len(ngram), count] for count in range(5)]
        return k and k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k]

    def probability(ngram):
        if not ngram:
            return 1 / sum(len(each) == 1 for each in counts)
        peers = [each for each in counts if each[:-1] == ngram[:-1]]
        spared = sum(map(discount, peers)) * probability(ngram[1:])
        return (counts[ngram] - discount(ngram) + spared) / sum(counts[each] for each in peers)

    entries = as_dict(estimate(text, 3))
    for ngram in list(counts)[::100]:
        assert entries[ngram][0] == pytest.approx(math.log10(probability(ngram)), abs=1e-5)


@pytest.mark.skipif(not shutil.which("irstlm"), reason="needs IRSTLM")
def test_perplexity_is_at_most_two_percent_above_irstlms(tmp_path):
    rng = np.random.default_rng(0)
    text, held_out = chain_text(rng, 8000), chain_text(rng, 500)
    write(tmp_path / "text", "".join(f"<s> {' '.join(words)} </s>\n" for words in text))
    command = ["irstlm", "tlm", "-tr=text", "-n=3", "-lm=ikn", "-ps=no", "-o=lm.arpa"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    models = estimate(text, 3), read_arpa(tmp_path / "lm.arpa")
    ours, theirs = map(mixing.perplexity, mixing.Scored.of(models, held_out, False).known_to_all())
    assert ours < 1.02 * theirs


@pytest.mark.parametrize("seed", range(12))
def test_pruned_models_have_the_size_asked_for_and_sum_to_one(seed, tmp_path):
    rng = np.random.default_rng(seed)
    ngrams = estimate(random_text(rng, "abcd"), 1 + seed % 4, ["unseen"][: seed % 3])
    size = int(rng.integers(len(ngrams.words), len(ngrams) + 1))
    write_arpa(tmp_path / "lm.arpa", pruning.to_size(ngrams, size))
    pruned = read_arpa(tmp_path / "lm.arpa")
    assert len(pruned) == size
    assert_sums_to_one(pruned)
    assert_sums_to_one(pruning.by_threshold(ngrams, 10 ** rng.uniform(-5, -1)))
    assert len(pruning.by_threshold(ngrams, 0)) == len(ngrams)
    with pytest.raises(HybridError, match="all 1-grams stay"):
        pruning.to_size(ngrams, 3)


@pytest.mark.parametrize("order", [2, 3])
def test_relative_entropies_by_brute_force(order):
    ngrams = estimate(random_text(np.random.default_rng(order), "abcd"), order, ["unseen"])
    entries = as_dict(ngrams)
    for ngram, entropy in zip(entries, pruning.relative_entropies(ngrams)[1:], strict=True):
        if len(ngram) == order:
            rest = normalised(from_dict({k: v for k, v in entries.items() if k != ngram}))
            history, words = ngram[:-1], [word for word in ngrams.words if word != "<s>"]
            p, q = (
                10.0 ** np.array([log10_probability(model, history, word) for word in words])
                for model in (entries, as_dict(rest))
            )
            starts = [history[:n] for n in range(1, order)]
            chance = sum(entries[("</s>",) if s == ("<s>",) else s][0] for s in starts)
            assert entropy == pytest.approx(10**chance * p @ np.log(p / q), abs=2e-6)


@pytest.mark.parametrize("seed", range(12))
def test_interpolation_is_exact_where_listed_and_sums_to_one(seed):
    rng = np.random.default_rng(seed)
    models = [estimate(random_text(rng, w), int(rng.integers(1, 5))) for w in ("abc", "dcb", "ce")]
    models[0] = pruning.by_threshold(models[0], 1e-3)
    weights, parts = rng.dirichlet([2, 2, 2]), list(map(as_dict, models))
    assert_sums_to_one(merged := mixing.interpolated(models, weights))
    entries = as_dict(merged)
    assert entries.keys() == set().union(*parts)
    for (*history, word), (probability, _) in entries.items():
        each = [(word,) in p and 10 ** log10_probability(p, tuple(history), word) for p in parts]
        assert 10**probability == pytest.approx(weights @ each, abs=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_any_model_can_be_made_to_sum_to_one(seed):
    rng = np.random.default_rng(seed)
    every = (n for k in (1, 2, 3) for n in itertools.product(["<s>", "a", "b", "</s>"], repeat=k))
    kept = [n for n in every if len(n) == 1 or (n[-1] != "<s>" and rng.random() < 0.6)]
    assert_sums_to_one(normalised(from_dict({n: tuple(-rng.random(2)) for n in kept})))


def test_planted_weights_are_found():
    rng = np.random.default_rng(0)
    models, weights = rng.dirichlet([0.3] * 50, 3), np.array([0.6, 0.3, 0.1])
    scores = np.log(models[:, rng.choice(50, 20000, p=weights @ models)])
    assert mixing.fitted_weights(scores) == pytest.approx(weights, abs=0.02)


def test_a_word_that_the_model_lacks_is_unk_or_else_never():
    model = estimate([["a", "<unk>", "a"]], 2)
    first, second = model.log_probabilities([["zebra", "a"], ["<unk>", "a"]])
    assert first == second > -5
    assert estimate([["a"]], 2).log_probabilities([["zebra"]]) < -200
    assert len(model.log_probabilities([])) == 0
