"""Times decoding with lattices beside Kaldi's gmm-latgen-faster, in CPU seconds on one thread.

    python local/decoder_race.py EXP SYSTEM KALDI_BIN

Both get the same unadapted GMM, graph, beams and features: 20 utterances of the experiment's dev
set. Kaldi's time for reading the model and the graph is measured apart, and taken off.
"""

import argparse
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hybrid.arrays import Floats, Ints, ranks
from hybrid.decoder import Decoder, Pass
from hybrid.gmm.mixtures import DiagGmm
from hybrid.gmm.model import GmmModel
from hybrid.graph.openfst import write_openfst
from hybrid.hmm.model import STATES_PER_PHONE, STAY, Hmm
from hybrid.kaldi.archives import write_features
from hybrid.parallel import set_jobs
from hybrid.recipe import prepared
from hybrid.recipe.experiment import Experiment
from hybrid.recipe.features import load_features
from hybrid.report.wer import Errors
from hybrid.search.beam import Weights
from hybrid.settings import BeamOptions
from hybrid.textfile import read_text, write_lines

UTTERANCES, BEAM, LATTICE_BEAM, WEIGHTS = 20, BeamOptions(13, 7000), 6, Weights(12)


def bracketed(values: Floats) -> str:
    return "[\n" + "\n".join(" ".join(map(str, row)) for row in np.atleast_2d(values)) + " ]"


def transition_states(hmm: Hmm) -> tuple[Ints, Ints]:
    """Kaldi's sorted (phone, state, pdf) triples, and its transition id for each of ours."""
    ids = np.arange(1, len(hmm.pdf_of), 2)
    pdfs = hmm.pdf_of[ids]
    states = ranks(hmm.states_per_phone)[hmm.tree.root_of_pdf[pdfs]]
    rows = np.column_stack([hmm.marked_phone_of[ids], states, pdfs])
    triples, numbers = np.unique(rows, axis=0, return_inverse=True)
    theirs = np.zeros(len(hmm.pdf_of), np.int32)
    theirs[ids + STAY], theirs[ids] = 2 * numbers + 1, 2 * numbers + 2
    return triples, theirs


def model_lines(triples: Ints, gmm: DiagGmm) -> Iterator[str]:
    """A text `final.mdl`. Its transitions go unused, as the graph has their costs already."""
    phones = " ".join(map(str, np.unique(triples[:, 0])))
    yield f"<TransitionModel> <Topology> <TopologyEntry> <ForPhones> {phones} </ForPhones>"
    for s in range(STATES_PER_PHONE):
        yield f"<State> {s} <PdfClass> {s} <Transition> {s} 0.5 <Transition> {s + 1} 0.5 </State>"
    yield f"<State> {STATES_PER_PHONE} </State> </TopologyEntry> </Topology>"
    yield f"<Triples> {len(triples)} {' '.join(map(str, triples.ravel()))} </Triples>"
    yield f"<LogProbs> [ 0 {'-0.693 ' * 2 * len(triples)}] </LogProbs> </TransitionModel>"
    yield f"<DIMENSION> {gmm.dim} <NUMPDFS> {len(gmm.sizes)}"
    for own in map(slice, gmm.first_gaussian[:-1], gmm.first_gaussian[1:]):
        yield f"<DiagGMM> <WEIGHTS> [ {' '.join(map(str, gmm.weights[own]))} ]"
        yield f"<MEANS_INVVARS> {bracketed(gmm.means[own] / gmm.variances[own])}"
        yield f"<INV_VARS> {bracketed(1 / gmm.variances[own])} </DiagGMM>"


def kaldi_seconds(binaries: Path, work: Path, features: str) -> float:
    options = {"beam": BEAM.beam, "max-active": BEAM.max_active, "lattice-beam": LATTICE_BEAM}
    options |= {"acoustic-scale": 1 / WEIGHTS.lm_weight, "allow-partial": True}
    flags = [f"--{name}={str(value).lower()}" for name, value in options.items()]
    files = "final.mdl", "HCLG.fst", f"ark:{features}", "ark:lattices", "ark,t:words"
    before = os.times().children_user
    subprocess.run([binaries / "gmm-latgen-faster", *flags, *files], cwd=work, capture_output=True)
    return os.times().children_user - before


def kaldi_race(binaries: Path, decoder: Decoder, turn: Pass) -> tuple[float, list[Ints]]:
    assert isinstance(turn.model, GmmModel)
    (triples, ids), arcs = transition_states(decoder.model.hmm), decoder.graph.arcs.copy()
    arcs["input"] = ids[arcs["input"]]
    with TemporaryDirectory() as folder:
        work, speech = Path(folder), turn.features
        write_lines(work / "final.mdl", model_lines(triples, turn.model.gmm))
        write_openfst(replace(decoder.graph, arcs=arcs), work / "HCLG.fst")
        write_features(work / "feats", ((str(n), speech[n]) for n in range(len(speech))))
        (work / "none.ark").touch()
        reading, whole = (kaldi_seconds(binaries, work, f) for f in ("none.ark", "feats.ark"))
        lines = read_text(work / "words").splitlines()
    return whole - reading, [np.array(line.split()[1:], int) for line in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exp", type=Path)
    parser.add_argument("system", help="a GMM system, such as tri3")
    parser.add_argument("kaldi", type=Path, help="the folder of Kaldi's programs")
    arguments = parser.parse_args()
    set_jobs(1)
    exp, decoder = Experiment(arguments.exp), Decoder(arguments.exp / arguments.system)
    turn = decoder.first_pass(load_features(exp, "features/mfcc_dev"))
    chosen = np.unique(np.arange(UTTERANCES) * len(turn.features) // UTTERANCES)
    said = [prepared.transcripts(exp, "dev")[index] for index in chosen]
    warm_up, turn = (replace(turn, features=turn.features.subset(n)) for n in (chosen[:1], chosen))

    decoder.lattices(warm_up, BEAM, WEIGHTS, LATTICE_BEAM)
    started = time.process_time()
    lattices = decoder.lattices(turn, BEAM, WEIGHTS, LATTICE_BEAM)
    ours = time.process_time() - started, [each.best_path(WEIGHTS).words for each in lattices]
    theirs = kaldi_race(arguments.kaldi.absolute(), decoder, turn)
    print(f"{sum(map(len, said))} words, {len(turn.features.frames)} frames")
    for name, (seconds, heard) in {"hybrid": ours, "Kaldi": theirs}.items():
        wer = Errors.between(said, list(map(decoder.names, heard))).percent
        print(f"{name}: {seconds:.1f} s, WER {wer:.2f}%")


if __name__ == "__main__":
    main()
