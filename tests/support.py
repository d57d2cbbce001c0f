"""Small models, files and commands that several test modules share."""

import subprocess
import sys
import wave
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from hybrid.audio import resample
from hybrid.corpus.clips import map_clips
from hybrid.corpus.datadir import read_data_dir
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import POSITIONS
from hybrid.hmm.tree import LEAF, LEFT, Tree
from hybrid.lang.lexicon import Lexicon

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared")

# Homophones, a prefix, a one-phone word and a word with two pronunciations.
LEXICON = Lexicon(
    {
        "a": {("a",): 1.0},
        "ab": {("a", "b"): 1.0},
        "aba": {("a", "b", "a"): 1.0, ("a", "c"): 0.4},
        "cab": {("c", "b"): 1.0},
        "kab": {("c", "b"): 1.0},
    }
)
PRONOUNCER = Pronouncer(LEXICON, LEXICON.phones(), silence_probability=0.3)


def random_hmm(rng, context=True):
    """With `context`, every root asks one random question of a random place."""
    hmm = Hmm.monophones(len(PRONOUNCER.phones))
    if context:
        roots, width = hmm.tree.yes_phones.shape
        tree = Tree(
            asks_about=np.concatenate([rng.integers(3, size=roots), np.full(2 * roots, LEAF)]),
            yes_phones=rng.random((3 * roots, width)) < 0.5,
            child=np.concatenate([roots + 2 * np.arange(roots), np.arange(2 * roots)]),
            root_of_pdf=np.arange(roots).repeat(2),
        )
        hmm = Hmm.with_tree(hmm.states_per_phone, tree)
    return replace(hmm, loop_probability=rng.uniform(0.2, 0.8, hmm.num_pdfs))


def write_wav(path, samples, rate=8000):
    """16-bit PCM from samples (frames,) or (frames, channels) with full scale at 1."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1 if samples.ndim == 1 else samples.shape[1], 2, rate, 0, "NONE", ""))
        file.writeframes((samples * 32767).round().astype("<i2").tobytes())
    return path


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def hybrid(*arguments, check=True, **options):
    command = [sys.executable, "-m", "hybrid", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert not check or done.returncode == 0, done.stderr
    return done


def refusal(*arguments, **options):
    """The one line with which a command fails."""
    done = hybrid(*arguments, check=False, **options)
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    (line,) = [line for line in done.stderr.splitlines() if line.startswith("error: ")]
    return line


@cache
def spoken(name):
    """The speaker, text and 8 kHz samples of each utterance in a set of the embedded corpus."""
    utterances = read_data_dir(ROOT / "data" / name)
    sounds = map_clips("", lambda x, rate: resample(x, rate, 8000), [u.clip for u in utterances])
    return [(u.speaker, u.text, samples) for u, samples in zip(utterances, sounds, strict=True)]


def write_pair(stem, samples, text):
    write(stem.with_suffix(".txt"), text)
    return write_wav(stem.with_suffix(".wav"), samples.clip(-1, 1))


def random_biphones(rng):
    """The HMM of a sequence-trained network: each speech phone asks once about the one before."""
    roots = len(PRONOUNCER.phones) - 1
    speech = np.arange(2, roots)
    asks_about = np.full(roots + 2 * len(speech), LEAF)
    asks_about[speech] = LEFT
    child = np.cumsum(asks_about == LEAF) - 1
    child[speech] = roots + 2 * np.arange(len(speech))
    questions = rng.random((len(child), (roots + 1) * POSITIONS)) < 0.5
    tree = Tree(asks_about, questions, child, np.array([0, 1, *speech.repeat(2)]))
    return Hmm.with_tree(np.array([0] + [1] * roots), tree).at_step(3)
