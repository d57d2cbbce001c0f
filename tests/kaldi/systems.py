"""A Kaldi system small enough to write by hand, and the way to Kaldi's own programs."""

import os
import subprocess

import numpy as np
import pytest

from hybrid.graph.fst import Fst, final_costs
from hybrid.graph.openfst import write_openfst
from tests.support import write

KALDI_BIN, KALDI_EGS = os.environ.get("KALDI_BIN"), os.environ.get("KALDI_EGS")
needs_kaldi = pytest.mark.skipif(not (KALDI_BIN and KALDI_EGS), reason="needs KALDI_BIN, KALDI_EGS")


def kaldi(script, cwd):
    tools = f"{os.environ['PATH']}:{KALDI_BIN}:{KALDI_EGS}/utils"
    env = os.environ | {"PATH": tools, "LC_ALL": "C", "USER": "test", "OMP_NUM_THREADS": "1"}
    command = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


# Silence has four states, and may skip its third. The two phones of speech have one state each.
MEANS = [[0, 0], [0, 0], [0, 0], [0, 0], [9, 0], [0, 9]]
MIXTURES = "".join(
    f"<DiagGMM> <GCONSTS> [ 0 ] <WEIGHTS> [ 1 ] <MEANS_INVVARS> [\n {a} {b} ]\n"
    "<INV_VARS> [\n 1 1 ]\n</DiagGMM>\n"
    for a, b in MEANS
)
MODEL = f"""<TransitionModel> <Topology>
<TopologyEntry> <ForPhones> 1 </ForPhones>
<State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State>
<State> 1 <PdfClass> 1 <Transition> 1 0.5 <Transition> 2 0.25 <Transition> 3 0.25 </State>
<State> 2 <PdfClass> 2 <Transition> 2 0.5 <Transition> 3 0.5 </State>
<State> 3 <PdfClass> 3 <Transition> 3 0.5 <Transition> 4 0.5 </State>
<State> 4 </State> </TopologyEntry>
<TopologyEntry> <ForPhones> 2 3 </ForPhones>
<State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State>
<State> 1 </State> </TopologyEntry> </Topology>
<Triples> 6  1 0 0  1 1 1  1 2 2  1 3 3  2 0 4  3 0 5 </Triples>
<LogProbs> [ 0 {"-0.7 " * 13}] </LogProbs> </TransitionModel>
<DIMENSION> 2 <NUMPDFS> 6
{MIXTURES}"""
TREE = """ContextDependency 1 0 ToPdf TE 0 4 ( NULL
TE -1 4 ( CE 0 CE 1 CE 2 CE 3 ) CE 4 CE 5 ) EndContextDependency
"""
# Source, transition id, word, target: a loop of silence, "ab" and "b".
ARCS = [
    *[(0, 2, 0, 1), (1, 1, 0, 1), (1, 5, 0, 2), (2, 3, 0, 2), (2, 9, 0, 3), (3, 8, 0, 3)],
    *[(0, 11, 1, 4), (4, 10, 0, 4), (4, 13, 0, 5), (0, 13, 2, 5), (5, 12, 0, 5)],
    *[(3, 0, 0, 0), (5, 0, 0, 0)],
]


def write_system(recipe):
    """Gives the model's folder."""
    folder = recipe / "exp/mono"
    files = {
        "final.mdl": MODEL,
        "tree": TREE,
        "cmvn_opts": "--norm-means=false\n",
        "delta_opts": "--delta-order=0\n",
        "phones.txt": "<eps> 0\nSIL 1\na 2\nb 3\n#0 4\n",
        "graph/phones.txt": "<eps> 0\nSIL 1\na 2\nb 3\n#0 4\n",
        "graph/words.txt": "<eps> 0\nab 1\nb 2\n#0 3\n",
        "graph/phones/silence.csl": "1\n",
        "graph/phones/align_lexicon.txt": "<eps> <eps> SIL\nab ab a b\nb b b\n",
    }
    for name, text in files.items():
        write(folder / name, text)
    write(recipe / "conf/mfcc.conf", "--num-ceps=2 # few\n--sample-frequency=8000\n")
    arcs = [(source, tid, word, float(word > 0), target) for source, tid, word, target in ARCS]
    write_openfst(Fst.from_tuples(0, final_costs(6, {0: 0}), arcs), folder / "graph/HCLG.fst")
    return folder


def frames_of(phones):
    """Ten frames for each of `_`, `a` and `b`."""
    means = {"_": MEANS[0], "a": MEANS[4], "b": MEANS[5]}
    return np.array([means[phone] for phone in phones], "f4").reshape(-1, 2).repeat(10, axis=0)
