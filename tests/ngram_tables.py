"""N-gram models to and from the plain dicts that the oracles read."""

import itertools

import numpy as np

from hybrid.lang.ngrams import Ngrams, Table


def as_dict(ngrams):
    return {
        tuple(ngrams.words[n] for n in row): (round(float(p), 6), round(float(backoff), 6))
        for order in range(1, len(ngrams.sizes) + 1)
        for row, p, backoff in zip(*ngrams.table(order), strict=True)
    }


def from_dict(entries):
    words, tables = sorted({"<s>", *itertools.chain(*entries)}), []
    for order in range(1, max(map(len, entries)) + 1):
        own = [ngram for ngram in entries if len(ngram) == order]
        rows = np.array([[words.index(w) for w in ngram] for ngram in own], int).reshape(-1, order)
        tables.append(Table(rows, *np.array([entries[ngram] for ngram in own]).reshape(-1, 2).T))
    return Ngrams.from_tables(words, tables)
