"""Every format, utterance by utterance, against sclite."""

import random
import re
import shutil
import subprocess

import pytest

from hybrid.problems import Problems
from hybrid.report.edits import Edits, edits_between, total
from hybrid.report.markup import in_units
from hybrid.report.scored_files import read_pairs
from hybrid.report.units import characters
from tests.support import hybrid, write

pytestmark = pytest.mark.skipif(not shutil.which("sctk"), reason="needs sclite")

WORDS = ["a", "B", "b", "ab", "año", "ba-b", "(a)", "7", "b;tag", "a*"]


def sclite(reference, hypothesis, *options):
    files = ["-r", reference, reference.suffix[1:], "-h", hypothesis, hypothesis.suffix[1:]]
    ids = ["-i", "spu_id"] if reference.suffix == ".trn" else []
    command = ["sctk", "sclite", *files, *ids, "-e", "utf-8", *options, "-o", "pra", "stdout"]
    report = subprocess.check_output(command, encoding="utf-8")
    scores = re.findall(r"Scores: \(#C #S #D #I\) (\d+) (\d+) (\d+) (\d+)", report)
    return [Edits(*map(int, row)) for row in scores]


def ours(reference, hypothesis, split=None):
    pairs = read_pairs(reference, hypothesis, Problems())
    if split:
        pairs = [[in_units(side, lambda word: split([word])) for side in pair] for pair in pairs]
    return [edits_between(*pair) for pair in pairs]


def sentence(rng, depth, least=0, most=8):
    def item():
        if not depth or rng.random() < 0.7:
            return rng.choice(WORDS)
        choices = [sentence(rng, depth - 1, 1, 2) for _ in range(rng.randint(1, 3))]
        choices += ["@"] * rng.randrange(2)
        rng.shuffle(choices)
        return rng.choice(["{ %s }", "{%s}"]) % rng.choice([" / ", "/"]).join(choices)

    return " ".join(item() for _ in range(rng.randint(least, most)))


def trn(path, sentences):
    lines = [f"{text} (s_{n:04})\n" for n, text in enumerate(sentences)]
    return write(path, ";; a comment\n" + "".join(lines))


def random_trn(folder, depths, utterances=1000):
    rng = random.Random(0)
    return [
        trn(folder / name, [sentence(rng, depth) for _ in range(utterances)])
        for name, depth in zip(("ref.trn", "hyp.trn"), depths, strict=True)
    ]


@pytest.mark.parametrize("depths", [(0, 0), (1, 0), (3, 0), (0, 2), (2, 2)])
def test_trn(tmp_path, depths):
    files = random_trn(tmp_path, depths)
    assert ours(*files) == sclite(*files)


@pytest.mark.parametrize("depths", [(0, 0), (1, 0), (1, 1)])
def test_characters(tmp_path, depths):
    files = random_trn(tmp_path, depths)
    assert ours(*files, characters) == sclite(*files, "-c")


def test_characters_in_nested_alternations_cost_the_same(tmp_path):
    def costs(rows):
        return [3 * row.errors + row.substitutions for row in rows]

    files = random_trn(tmp_path, (2, 2))
    assert costs(ours(*files, characters)) == costs(sclite(*files, "-c"))


@pytest.mark.parametrize("depth", [0, 2])
def test_long_utterances(tmp_path, depth):
    rng = random.Random(0)
    lengths = [255, 256, 257, 512, 513, 700]
    reference = trn(tmp_path / "ref.trn", [sentence(rng, depth, n, n) for n in lengths])
    hypothesis = trn(tmp_path / "hyp.trn", [sentence(rng, 0, 1, 900) for _ in lengths])
    assert ours(reference, hypothesis) == sclite(reference, hypothesis)


def test_kaldi_text_alone_or_beside_trn(tmp_path):
    rng = random.Random(0)
    texts, trns = [], []
    for name in ("ref", "hyp"):
        side = [" ".join(rng.choices("1234", k=rng.randrange(9))) for _ in range(500)]
        texts.append(write(tmp_path / name, "".join(f"s_{n:04} {s}\n" for n, s in enumerate(side))))
        trns.append(trn(tmp_path / f"{name}.trn", side))
    assert ours(*texts) == ours(texts[0], trns[1]) == ours(trns[0], texts[1]) == sclite(*trns)


def random_channel(rng, channel):
    """Segments with gaps and overlaps, and words that often fall right on their edges."""
    stm, ctm = [], []
    for start in sorted(rng.sample(range(10, 100), rng.randint(1, 6))):
        text = sentence(rng, 2) if rng.random() < 0.8 else "IGNORE_TIME_SEGMENT_IN_SCORING"
        labels, end = rng.choice(["", "<o,f0,male>"]), start + rng.randint(1, 25)
        stm.append(f"{channel} s {start / 10} {end / 10} {labels} {text}\n")
    for start in sorted(rng.sample(range(130), rng.randrange(40))):
        words = [
            f"{channel} {start / 10} {rng.randrange(5) / 5} {word} {rng.random():.2f}\n"
            for word in rng.choices([*WORDS, "@"], k=2)
        ]
        begin, divide, end = (f"{channel} * * <ALT{mark}>\n" for mark in ("_BEGIN", "", "_END"))
        ctm.append(words[0] if rng.random() < 0.9 else begin + divide.join(words) + end)
    return stm, ctm


def test_ctm_with_stm_in_any_order_and_by_any_name(tmp_path):
    rng = random.Random(0)
    channels = [random_channel(rng, f"rec{n:03} {side}") for n in range(150) for side in "AB"]
    stm, ctm = ([line for part in side for line in part] for side in zip(*channels, strict=True))
    reference = write(tmp_path / "ref.stm", ';; LABEL "O" "All" "Everything"\n' + "".join(stm))
    hypothesis = write(tmp_path / "hyp.ctm", ";; a comment\n" + "".join(ctm).lower())
    expected = sclite(reference, hypothesis)
    assert ours(reference, hypothesis) == expected

    rng.shuffle(stm)
    rng.shuffle(ctm)
    shuffled = write(tmp_path / "ref", "".join(stm)), write(tmp_path / "hyp", "".join(ctm))
    correct, substituted, deleted, inserted = total(expected)
    printed = hybrid("score", *shuffled).stdout
    assert f"({substituted + deleted + inserted} of {correct + substituted + deleted})" in printed
    assert f"({sum(any(row[1:]) for row in expected)} of {len(expected)})" in printed
    assert f"{substituted} substituted, {deleted} deleted, {inserted} inserted" in printed
