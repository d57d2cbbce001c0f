"""How `hybrid score` tells, reads and refuses files. These need no sclite."""

import gzip

import pytest

from hybrid.errors import HybridError
from hybrid.lang.lexicon import Lexicon
from hybrid.problems import Problems
from hybrid.report.edits import edits_between, total
from hybrid.report.markup import MAX_NESTING
from hybrid.report.scored_files import read_pairs
from hybrid.report.units import phones
from hybrid.report.wer import aligned_pairs
from tests.support import hybrid, refusal, write

STM, CTM = "f A s 0.0 2.0 a b\n", "f A 0.1 0.2 a\n"


def counts(folder, reference, hypothesis, names=("ref", "hyp")):
    files = write(folder / names[0], reference), write(folder / names[1], hypothesis)
    return total(edits_between(*pair) for pair in read_pairs(*files, Problems()))


def nested(depth):
    return "{ b / " * depth + "a" + " }" * depth + " (u1)"


def test_pairs_show_each_kind_of_error():
    pairs = aligned_pairs("a b c d e".split(), "x b d e y".split())
    assert pairs == [("a", "x"), ("b", "b"), ("c", None), ("d", "d"), ("e", "e"), (None, "y")]


def test_unknown_words_match_only_themselves():
    words = {"ab": {("a",): 0.5, ("a", "b"): 1.0}, "!sil": {("<sil>",): 1.0}}
    said = phones(["ab", "!sil", "a", "sil", "a"], Lexicon(words))
    assert said == ["a", "b", "<a>", "<sil>", "<a>"]


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("u 1 2 3 4 5\nv 5 5 1 2\n", "u 1 2 3 4 5\nv 5 5 1 3\n", (8, 1, 0, 0)),
        ("u {laugh} a* @\n", "u laugh a* @\n", (2, 1, 0, 0)),
        ("u1 {laugh} a*\n", "{laugh} a* (u1)\n", (2, 0, 0, 0)),
        ("\ufeffSÍ\tan\u0303o (U1)\r\n\r\n", "sí año (u1)", (2, 0, 0, 0)),
        ("u a\nU b\n", "U b\nu a\n", (2, 0, 0, 0)),
        ("f a b\n", "f 1 0.5 0.2 b NA lex s\nf 1 0.1 0.2 a -3.2\n", (2, 0, 0, 0)),
        ("f 1 2001 0.0 2.0 7\n", "f 1 0.5 0.3 7 0.9\n", (1, 0, 0, 0)),
        (STM + "f B s 0 2 c\n", CTM, (1, 0, 2, 0)),
        (STM, "", (0, 0, 2, 0)),
        (nested(MAX_NESTING), "a (u1)", (1, 0, 0, 0)),
    ],
)
def test_formats_are_told_by_content(tmp_path, reference, hypothesis, expected):
    assert counts(tmp_path, reference, hypothesis) == expected


def test_a_name_settles_what_content_cannot(tmp_path):
    line = "u yes (laughs)\n"
    with pytest.raises(HybridError, match="may be an id or a word"):
        counts(tmp_path, line, line)
    assert counts(tmp_path, line, "u yes", ("text", "hyp")) == (1, 0, 1, 0)
    assert counts(tmp_path, line, "u no (laughs)", ("ref.trn", "HYP.TRN")) == (1, 1, 0, 0)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "message"),
    [
        ("a (u1)\nb\nc (u3)\n", "", "ref:2: a line of trn ends with its id"),
        ("a (u1)\nb (u1)\n", "", 'ref:2: "u1" is already on line 1'),
        ("{ a / b (u1)", "", "ref:1: an alternation is opened and never closed"),
        ("a } (u1)", "", "ref:1: this ends an alternation that was never opened"),
        ("{ a / } (u1)", "", "ref:1: .* write @"),
        (nested(MAX_NESTING + 1), "", "ref:1: alternations may nest at most"),
        ("a (u1)", "a (u2)", "hyp: the reference has no line for u2"),
        (STM * 2 + "f A s 3 2 c", CTM, "ref:3: the segment ends before it starts"),
        (STM * 2 + "f A s 3 nan c", CTM, 'ref:3: "nan" is not a time'),
        (STM + "f A s 3 4 <o, f0> c", CTM, "ref:2: write the labels without spaces"),
        (STM, CTM + "f A 0,5 0,2 b", 'hyp:2: "0,5" is not a time'),
        (STM, CTM + "f A 0.5 0.2 new york", "hyp:2: a line of CTM has"),
        (STM, CTM * 2 + "f A * * <ALT_BEGIN>", "hyp:3: an alternation is opened"),
        (STM, "f 1 0.1 0.2 a", "no line for f channel 1; its own ids are f channel a"),
        (STM, "f a b", "needs timed words"),
        ("f a b", CTM + "f B 0.1 0.2 b", "only STM can tell apart the channels of f"),
        ("", "u a", "ref: there are no words"),
        ("a } (u1)\n" * 25, "", "and 5 more mistakes"),
        (CTM, STM, "give the reference first"),
    ],
)
def test_mistakes_are_named(tmp_path, reference, hypothesis, message):
    with pytest.raises(HybridError, match=message):
        counts(tmp_path, reference, hypothesis)


def test_the_command_prints_every_rate(tmp_path):
    reference = tmp_path / "ref.trn.gz"
    reference.write_bytes(gzip.compress("{ eh / @ } vaca (ya) (u)\naño (v)\n".encode()))
    hypothesis = write(tmp_path / "text", "u baca yo\n")
    lexicon = write(tmp_path / "lexicon", "VACA b a k a\nBACA b a k a\nAÑO a ny o\nEH e\n")
    done = hybrid("score", reference, hypothesis, "--cer", "--per", "--lexicon", lexicon)
    assert done.stdout.splitlines() == [
        "WER 100.00% (3 of 3)",
        "SER 100.00% (2 of 2)",
        "words: 2 substituted, 1 deleted, 0 inserted",
        "CER 63.64% (7 of 11)",
        "characters: 2 substituted, 5 deleted, 0 inserted",
        "PER 50.00% (4 of 8)",
        "phones: 1 substituted, 3 deleted, 0 inserted",
    ]
    for warning in ("want of a hypothesis: v", "write { ya / @ }", "want of an entry: (ya), yo"):
        assert warning in done.stderr
    assert "--lexicon" in refusal("score", reference, hypothesis, "--per")
