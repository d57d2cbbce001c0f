import pytest

from hybrid.lang import arpa
from hybrid.lang.arpa import read_arpa
from hybrid.lang.kneser_ney import estimate
from tests.ngram_tables import as_dict
from tests.support import hybrid, refusal, write

UNIFORM = "\\data\\\n\\1-grams:\n-1 </s>\n-1 A\n-1 B\n-5 <unk>\n\\end\\\n"


def test_train_interpolate_and_prune(tmp_path):
    write(tmp_path / "a.txt", "A, b!\nb zebra\n")
    write(tmp_path / "words", "a\nb\nc\n")
    write(tmp_path / "other.arpa", UNIFORM)
    for command in (
        "train a.txt --vocabulary words --out new/a.arpa.gz",
        "interpolate new/a.arpa.gz other.arpa --text a.txt --out mixed.arpa",
        "prune mixed.arpa --size 8 --out small.arpa",
    ):
        hybrid("lm", *command.split(), cwd=tmp_path)
    expected = estimate([["a", "b"], ["b", "<unk>"]], 3, "c")
    assert as_dict(read_arpa(tmp_path / "new/a.arpa.gz")) == as_dict(expected)
    small = read_arpa(tmp_path / "small.arpa")
    assert (sorted(small.words), len(small)) == (expected.words, 8)


def test_perplexity_leaves_out_unknown_words_and_says_so(tmp_path):
    model, text = write(tmp_path / "lm.arpa", UNIFORM), write(tmp_path / "a.txt", "a zebra b\nb")
    assert hybrid("lm", "perplexity", model, "--text", text).stdout.splitlines() == [
        f"{model}: perplexity 10.00; 1 words (25.0%) are out of its vocabulary",
        "Over 3 words and 2 sentence ends. Counted only as history: 1 words that a model lacks.",
    ]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train a.txt --out a.txt", "also an input"),
        ("prune lm.arpa --size 9 --out link.arpa", "also an input"),
        ("train a.txt --out b.txt", "not named as an ARPA file"),
        ("train a.txt --out c.lm.txt", "not named as an ARPA file"),
        ("train a.txt --vocabulary b.txt --out new.arpa", "no word of the text"),
        ("train a.txt absent.txt --out lm.arpa", "absent.txt"),
        ("interpolate lm.arpa lm.arpa --weights 1 --out new.arpa", "needs 2 number"),
        ("interpolate lm.arpa lm.arpa --weights 1 nan --out new.arpa", "needs 2 number"),
        ("perplexity lm.arpa --text b.txt", "none of its words"),
        ("perplexity . --text a.txt", "no language.onnx"),
    ],
)
def test_refusals_change_nothing(command, message, tmp_path):
    for name, text in {
        "a.txt": "a b",
        "b.txt": "zebra",
        "c.lm.txt": "c",
        "lm.arpa": UNIFORM,
    }.items():
        write(tmp_path / name, text)
    (tmp_path / "link.arpa").symlink_to("lm.arpa")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in refusal("lm", *command.split(), cwd=tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    path = write(tmp_path / "lm.arpa", UNIFORM)
    monkeypatch.setattr(arpa, "_lines", interrupt)
    with pytest.raises(KeyboardInterrupt):
        arpa.write_arpa(path, estimate([["a"]], 2))
    assert [file.read_text() for file in tmp_path.iterdir()] == [UNIFORM]
