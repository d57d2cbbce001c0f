"""Calls from the embedded corpus, whose voices the shipped model knows."""

import re

import numpy as np

from hybrid import Phone
from hybrid.audio import read_audio, resample
from hybrid.lang.numerals import BELOW_THIRTY
from tests.support import ROOT

DIGIT = "|".join(BELOW_THIRTY[:10])


def said(pattern):
    """The audio file and the groups of each training line that matches."""
    lines = (
        line.split(" ", 1) for line in (ROOT / "data/train/text").read_text("utf-8").splitlines()
    )
    return [
        (ROOT / f"data/audio/{key.split('-')[0]}/{key}.opus", *match.groups())
        for key, text in lines
        if (match := re.fullmatch(pattern, text)) and key[0] in "ep"
    ]


def digits(words):
    return "".join(str(BELOW_THIRTY.index(word)) for word in words.split())


STRINGS = [
    (audio, digits(w))
    for audio, w in said(rf"[a-zú ]*?((?:(?:{DIGIT}) ?){{6,}})")
    if len(digits(w)) != 10
]
PLAIN, NAME = said(r"\w+ (?:a|con) (\w+ \w+ \w+)")[0]
AT_WORK, WORKER = said(r"\w+ (?:a|con) (\w+ \w+(?: \w+)?) (?:a la oficina|al trabajo).*")[0]
PHONES = Phone("5511111111", "cell"), Phone("5522222222", "work", "12")


def pcm(audio, rate=8000):
    return (32767 * resample(*read_audio(audio), rate).clip(-1, 1)).astype(np.int16)


def quiet(seconds, rate=8000):
    return np.random.default_rng(0).normal(0, 8, round(seconds * rate)).astype(np.int16)
