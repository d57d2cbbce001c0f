"""Measures the figures in docs/end-to-end.md, from experiments that conf/e2e.toml has made."""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

from hybrid import Recognizer, storage
from hybrid.alignment import align
from hybrid.corpus.datadir import read_data_dir
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.features.utterances import Utterances
from hybrid.graph.lexicon import Pronouncer
from hybrid.greedy import GreedyDecoder
from hybrid.model import Model
from hybrid.nnet.model import NetworkModel
from hybrid.parallel import set_jobs
from hybrid.recipe import prepared
from hybrid.recipe.experiment import Experiment
from hybrid.recipe.features import load_features, step_name
from hybrid.recipe.results import read_hypotheses
from hybrid.report.wer import Errors
from hybrid.search.transducer import LengthSynchronous, TimeSynchronous, TransducerSearch
from hybrid.speech import extract
from hybrid.textfile import numbered_lines, write_lines
from hybrid.transcript import Word

Result = TypeVar("Result")
WIDTHS = 1, 2, 4, 8, 16


def timed(work: Callable[[], Result], speech: Utterances) -> tuple[Result, str]:
    started = time.process_time()
    result = work()
    speed = speech.bounds[-1] * FRAME_SECONDS / (time.process_time() - started)
    return result, f"{speed:.0f}x"


class Study:
    """One set of one experiment."""

    def __init__(self, root: Path, name: str) -> None:
        self.exp, self.name = Experiment(root), name
        self.said, self.train = (prepared.transcripts(self.exp, n) for n in (name, "train"))
        rows = storage.load_json(root / "results.json")
        self.rows = [row for row in rows if row["set"] == name and row["family"] == "nnet"]

    def features(self, model: Model) -> Utterances:
        return load_features(self.exp, step_name(model.extractor, self.name))

    def wer(self, heard: list[list[str]]) -> str:
        return f"{Errors.between(self.said, heard).percent:.2f}"

    def decoding(self, recognizer: Recognizer) -> str:
        """From features to words, in CPU time."""
        speech = self.features(model := recognizer.model)
        recognizer.final_pass(speech.subset(np.arange(1)))  # loads the kernels
        line = timed(partial(recognizer.final_pass, speech), speech)[1]
        if model.loss not in ("ctc", "transducer"):
            return line
        greedy = GreedyDecoder(model, recognizer.words).decode([0.0] * len(speech), speech)
        heard, speed = timed(lambda: [[word.word for word in words] for words in greedy], speech)
        return f"{line}; greedy WER {self.wer(heard)} at {speed}"

    def searches(self, recognizer: Recognizer) -> Iterator[str]:
        """Without the encoder's time."""
        model, speech = recognizer.model, self.features(recognizer.model)
        inputs = model.acoustic.prepare(speech)
        encoded = [list(model.acoustic.scores(inputs[index])) for index in range(len(speech))]

        def words(search: TransducerSearch) -> list[list[str]]:
            paths = []
            for blocks in encoded:
                search.start(model.tuning.beam, model.tuning.picking(False))
                for block in blocks:
                    search.advance(block)
                paths.append(search.best_path())
            return recognizer.spell(paths)

        for kind in (TimeSynchronous, LengthSynchronous):
            assert model.joint
            each = (kind(recognizer.graph, model.joint, hypotheses=n) for n in WIDTHS)
            found = zip(WIDTHS, (timed(partial(words, one), speech) for one in each), strict=True)
            cells = [f"{n}: {self.wer(heard)} at {speed}" for n, (heard, speed) in found]
            yield f"{kind.__name__}, by hypotheses: {', '.join(cells)}"

    def times(self, system: str) -> str:
        """Of the words that are right, against tri3's alignment of what was said."""
        gmm, heard = Model(self.exp.root / "tri3"), defaultdict(list)
        pronouncer = Pronouncer(gmm.lexicon.subset(chain(*self.said)), gmm.phones, 0.5)
        for _, line in numbered_lines(self.exp.root / system / f"decode_{self.name}/ctm"):
            key, _, start, length, word, _ = line.split()
            heard[key].append(Word(word, float(start), float(start) + float(length)))
        aligned, shifts = align(gmm, pronouncer, self.features(gmm), self.said), []
        for key, said in zip(prepared.utterance_ids(self.exp, self.name), aligned, strict=True):
            sides = said or [], heard[key]
            one, other = ([word.word for word in side] for side in sides)
            for a, b, size in SequenceMatcher(None, one, other).get_matching_blocks():
                pairs = zip(sides[0][a : a + size], sides[1][b : b + size], strict=True)
                shifts += [(own.start - true.start, own.end - true.end) for true, own in pairs]
        error, late = 1000 * np.abs(shifts).mean(axis=0), 1000 * np.median(shifts, axis=0)
        return f"ms at start and end: mean error {error.round()}, median lateness {late.round()}"

    def spelt_names(self, row: dict[str, Any]) -> Iterator[str]:
        """an4's: utterances of nothing but letters, in an order that train lacks."""
        pairs = zip(self.said, read_hypotheses(self.exp.root / row["hypotheses"]), strict=True)
        new = [a == b for a, b in pairs if a not in self.train and len("".join(a)) == len(a)]
        if new:
            yield f"new spelt names right: {sum(new)} of {len(new)}"

    def names(self, system: str, folder: Path) -> str:
        """The grammar lists every phrase in `folder`."""
        phrases, known = read_data_dir(folder), set(chain(*self.train))
        with TemporaryDirectory() as scratch:
            choices = " | ".join(sorted({phrase.text for phrase in phrases}))
            lines = ["#JSGF V1.0;", "grammar names;", f"public <name> = {choices};"]
            write_lines(grammar := Path(scratch, "names.jsgf"), lines)
            recognizer = Recognizer(self.exp.root / system, grammar)
        paths = recognizer.final_pass(extract(recognizer.model.extractor, phrases)[0]).paths
        heard = zip(phrases, paths, recognizer.spell(paths), strict=True)
        right = np.array([path.complete and words == p.text.split() for p, path, words in heard])
        is_new = [not known.issuperset(phrase.text.split()) for phrase in phrases]
        new = f"{right[is_new].sum()} of {sum(is_new)} with a word that train lacks"
        return f"names right: {right.sum()} of {len(right)}, and {new}"

    def lines(self, row: dict[str, Any], names: Path | None) -> Iterator[str]:
        recognizer = Recognizer(self.exp.root / (system := row["system"]))
        size = f"{row['parameters'] / 1e6:.2f} M parameters, {row['megabytes']:.1f} MB"
        yield f"WER {row['wer']:.2f}, {size}, {self.decoding(recognizer)}"
        acoustic = recognizer.model.acoustic
        if isinstance(acoustic, NetworkModel) and acoustic.options.streams:
            yield f"look-ahead {1000 * FRAME_SECONDS * acoustic.timing.lags[-1]:.0f} ms"
        if max(map(len, self.said)) > 1:
            yield self.times(system)
            yield from self.spelt_names(row)
            yield from self.searches(recognizer) if recognizer.model.joint else ()
        if names:
            yield self.names(system, names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exp", type=Path)
    parser.add_argument("--set", default="test")
    parser.add_argument("--names", type=Path, help="a Kaldi data directory of short phrases")
    arguments = parser.parse_args()
    set_jobs(1)
    study = Study(arguments.exp, arguments.set)
    for row in study.rows:
        print(row["system"], *study.lines(row, arguments.names), sep="\n    ", flush=True)


if __name__ == "__main__":
    main()
