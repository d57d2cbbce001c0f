import pytest

from hybrid.errors import HybridError
from hybrid.lm.text import read_texts
from hybrid.lm.vocabulary import as_lexicon, read_vocabulary, tokeniser_for
from tests.support import write

SENTENCES = ["mr j smith came home late on tuesday", "why she asked", "nobody in the house knew"]


def read(path, listed=(), language="", normalise=True, layout=None):
    tokeniser = tokeniser_for(as_lexicon(listed), language, normalise)
    return list(map(" ".join, read_texts([path], tokeniser, layout, bool(listed)).sentences()))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Mr. J. Smith came home late on Tuesday.\r\n\r\nWhy? she asked\r\n{}"),
        ("a.txt", "<s> mr j smith came home late on tuesday </s>\nwhy [door slams] she asked\n{}"),
        ("a.txt", 'Mr. J. Smith came home late on Tuesday. "Why?" she\nasked. {}.'),
        (
            "a.txt",
            "Mr. J. Smith came home late on Tuesday.  “Why?” she asked.\n\n* * *\n\n{}" + "." * 99,
        ),
        ("a.txt", "u1 Mr J Smith came home late on Tuesday\nu2\twhy she asked\nu3\nu4 {}"),
        ("text", "one Mr J Smith came home late on Tuesday\ntwo why she asked\nthree {}"),
    ],
)
def test_every_layout_gives_the_same_sentences(name, text, tmp_path):
    assert read(write(tmp_path / name, text.format("Nobody in the house knew"))) == SENTENCES


def test_a_layout_can_be_named(tmp_path):
    path = write(tmp_path / "text", "a b\nc d")
    assert read(path, layout="lines") == ["a b", "c d"]
    assert read(path, layout="prose") == ["a b c d"]


def test_words_are_spelt_as_the_vocabulary_has_them(tmp_path):
    path = write(tmp_path / "a.txt", "It’s 21, zebra <UNK>!")
    assert read(path, ["IT'S", "TWENTY", "ONE"], "en") == ["IT'S TWENTY ONE <unk> <unk>"]
    assert read(path, language="en") == ["it's twenty one zebra <unk>"]
    assert read(path, normalise=False) == ["It’s 21, zebra <UNK>!"]


def test_chinese_goes_by_character_unless_words_are_listed(tmp_path):
    path = write(tmp_path / "a.txt", "你好")
    assert read(path) == read(path, "你好") == ["你 好"]
    assert read(path, ["你好"]) == ["你好"]


@pytest.mark.parametrize(
    ("text", "message"), [("a\n\nb <s> c", 'a.txt:3: "<s>" is reserved'), ("...", "no words")]
)
def test_bad_text(text, message, tmp_path):
    with pytest.raises(HybridError, match=message):
        read(write(tmp_path / "a.txt", text))


@pytest.mark.parametrize(
    "text",
    ["a\nb\n", "<eps> 0\na 1\nb 2\n#0 3\n#1 4\n<s> 5", "a AH\na(2) EY\nb B IY", "# mine\na\nb"],
)
def test_vocabularies(text, tmp_path):
    assert list(read_vocabulary(write(tmp_path / "words.txt", text)).words) == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "message"), [("a\nNew York\nb", r"words\.txt:2: expected one word"), ("", "no words")]
)
def test_bad_vocabularies(text, message, tmp_path):
    with pytest.raises(HybridError, match=message):
        read_vocabulary(write(tmp_path / "words.txt", text))
