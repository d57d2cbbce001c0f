"""Run by torchrun. It trains with each kind of loss, and stores what became of the weights."""

import sys
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np

from hybrid import storage
from hybrid.features.utterances import Utterances
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import ALONE, POSITIONS
from hybrid.nnet.end_to_end import NETWORKS
from hybrid.nnet.examples import Examples, LabelledSpeech
from hybrid.nnet.mmi import SequenceNetwork, denominator_graph
from hybrid.nnet.networks import Network, Student
from hybrid.nnet.pretraining import Discriminative
from hybrid.nnet.team import joined
from hybrid.nnet.training import NetworkTrainer
from hybrid.nnet.transcribed import Transcribed
from hybrid.settings import FeatureOptions, NetworkOptions

SMALL = NetworkOptions(mel_bins=20, layers=1, width=12, epochs=2, batch_size=5, augment=False)


def lessons():
    """By name: options, a function from them to a network, and one that draws an epoch."""
    rng, hmm, features = np.random.default_rng(0), Hmm.monophones(4), FeatureOptions(8000, 20)
    said = 1 + rng.integers(1, 3, size=(8, 15)).cumsum(axis=1) % 3
    ids, _ = hmm.entering_ids(np.column_stack([said.ravel() * POSITIONS + ALONE] * 3))
    frames = rng.normal(5 + 8 * (np.arange(20) // 7 == said.repeat(12)[:, None] - 1)).astype("f4")
    fbank = Utterances.join(np.split(frames, 8), [0] * 8)
    speech = LabelledSpeech(fbank, features, (ids[:, None] + [0, 1, 1, 1]).ravel(), hmm)
    for name, architecture, make in (
        ("cross_entropy", "cnn", lambda o: Network(o, 9)),
        ("student", "dnn", lambda o: Student(o, 9, Network(o, 9))),
        ("pretraining", "mlp", lambda o: Discriminative(Network(o, 9), 0)),
    ):
        options = replace(SMALL, architecture=architecture)
        yield name, options, make, Examples(speech, options)

    chain = replace(speech, biphones=Hmm.monophones(4, 1).at_step(3))
    graph, options = (
        denominator_graph(chain.target, chain.triphones(None)),
        replace(SMALL, loss="mmi"),
    )
    priors = chain.log_priors()
    yield "mmi", options, lambda o: SequenceNetwork(o, priors, graph), Examples(chain, options)

    for name, kind in NETWORKS.items():
        options = replace(SMALL, loss=name)
        texts = Transcribed(fbank, list(said), features, options)
        yield name, options, lambda o, kind=kind: without_dropout(kind(o, 4)), texts


def without_dropout(network):
    if hasattr(network, "dropout"):
        network.dropout.p = 0
    return network


def outcomes():
    """Each is trained straight through, and from the checkpoint of its first epoch."""
    for name, options, make, examples in lessons():
        whole, resumed = (NetworkTrainer(lambda: make(options), options, 1) for _ in range(2))  # noqa: B023
        losses = whole.train(examples)
        first = next(losses)
        resumed.restore(deepcopy(whole.checkpoint()))
        yield f"{name}/losses", np.array([first, *losses])
        list(resumed.train(examples))
        for label, trainer in ("whole", whole), ("resumed", resumed):
            weights = trainer.network.state_dict().values()
            yield f"{name}/{label}", np.concatenate([w.cpu().numpy().ravel() for w in weights])


if __name__ == "__main__":
    with joined(folder := Path(sys.argv[1])) as is_first:
        if is_first:
            storage.save_arrays(folder / "team.npz", dict(outcomes()))
