import shutil

import numpy as np
import pytest

from hybrid.errors import HybridError
from hybrid.lm.loading import load_language_model
from hybrid.lm.text import Text
from tests.support import hybrid, write

torch = pytest.importorskip("torch")
network = pytest.importorskip("hybrid.lm.network")
WORDS = ["<unk>", "<s>", "</s>", "a", "b", "c", "d", "x", *(f"w{n}" for n in range(1100))]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The last word of a sentence follows from its first."""
    numbers = [
        WORDS.index(word) for word in "a x x b </s> c x x d </s> a b </s> c d </s>".split()
    ] * 400
    trainer = network.LanguageTrainer(Text(WORDS, np.array(numbers)), width=16, epochs=3.9)
    list(trainer.train())
    trainer.save(folder := tmp_path_factory.mktemp("neural"))
    return trainer.network, folder


def test_it_remembers_beyond_a_trigram(trained):
    right, wrong = load_language_model(trained[1]).log_probabilities(["axxb", "axxd"])
    assert right > wrong + 2


def test_the_next_words_sum_to_one(trained):
    model = load_language_model(trained[1])
    scores = model.word_log_probabilities([["a", word] for word in model.words])
    assert np.exp(scores[1::3]).sum() == pytest.approx(1, abs=1e-4)


def test_onnx_in_batches_agrees_with_torch_one_by_one(trained):
    model, rng = load_language_model(trained[1]), np.random.default_rng(0)
    sentences = [list(rng.choice([*WORDS, "zebra"], size)) for size in (0, 7, 1, 2500, 30)]
    for sentence, score in zip(sentences, model.log_probabilities(sentences), strict=True):
        ids = torch.tensor(model.word_ids(["</s>", *sentence, "</s>"]))[None].long()
        assert score == pytest.approx(trained[0](ids[:, :-1], ids[:, 1:]).sum().item(), rel=1e-4)
    assert model.log_probabilities([[]]) < 0
    assert len(model.log_probabilities([])) == 0


def test_the_command_gives_its_perplexity(trained, tmp_path):
    text = write(tmp_path / "dev.txt", "A x x b")
    assert float(hybrid("lm", "perplexity", trained[1], "--text", text).stdout.split()[2][:-1]) < 2


@pytest.mark.parametrize("name", ["words.json", "language.onnx"])
def test_damage_is_named(name, trained, tmp_path):
    write(shutil.copytree(trained[1], tmp_path / "lm") / name, '["</s>"]')
    with pytest.raises(HybridError, match=f"{name}: the file is damaged"):
        load_language_model(tmp_path / "lm")
