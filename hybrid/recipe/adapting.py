"""Measuring `hybrid adapt` on each speaker of dev and test."""

from functools import partial

import numpy as np

from hybrid import storage
from hybrid.adaptation import Adapter
from hybrid.arrays import Ints
from hybrid.decoder import Pass
from hybrid.features.utterances import Utterances
from hybrid.nnet.model import NetworkModel
from hybrid.recipe import prepared
from hybrid.recipe.experiment import Draft
from hybrid.recipe.features import load_features, step_name
from hybrid.recipe.stages import Run
from hybrid.recognizer import Recognizer
from hybrid.report.wer import Errors
from hybrid.search.scores import AcousticModel

PARTS = 4
"""A speaker's utterances are dealt into this many. Each in turn is kept out of adaptation."""


def _some(features: Utterances, indices: Ints) -> Utterances:
    return Utterances.join([features[index] for index in indices])


def _errors_by_iteration(
    adapter: Adapter, own: Utterances, learnt: Ints, references: list[list[str]]
) -> Ints:
    """(iterations + 1, utterances), from the unadapted model on."""
    recognizer, tuning = adapter.recognizer, adapter.model.tuning
    heard = adapter.model.acoustic.prepare(own)

    def errors_of(model: AcousticModel) -> Ints:
        paths = recognizer.decode_pass(Pass(model, heard), tuning).paths
        return Errors.between(references, recognizer.spell(paths)).errors

    rows = [errors_of(adapter.model.acoustic)]
    if len(learnt) and (speech := adapter.labelled(_some(own, learnt))):
        rows += [errors_of(NetworkModel(adapter.path, gates)) for gates in adapter.train(speech)]
    return np.array(rows + rows[-1:] * (adapter.options.iterations + 1 - len(rows)))


def _measure(run: Run, system: str, name: str, draft: Draft) -> str:
    adapter = Adapter(Recognizer(run.exp.root / system), run.config.adapt, run.config.seed)
    features = load_features(run.exp, step_name(adapter.model.extractor, name))
    references = prepared.transcripts(run.exp, name)
    seen, others = np.zeros((2, run.config.adapt.iterations + 1, len(features)))
    for speaker in range(features.speakers[-1] + 1):
        indices = np.flatnonzero(features.speakers == speaker)
        own, said = _some(features, indices), [references[index] for index in indices]
        for part in range(PARTS):
            is_kept_out = np.arange(len(indices)) % PARTS == part
            errors = _errors_by_iteration(adapter, own, np.flatnonzero(~is_kept_out), said)
            seen[:, indices] += errors * ~is_kept_out / (PARTS - 1)
            others[:, indices] += errors * is_kept_out
    storage.save_arrays(draft.folder / "errors.npz", {"seen": seen, "others": others})
    before, after = 100 * others[[0, -1]].sum(axis=1) / sum(map(len, references))
    return f"WER {before:.2f}% to {after:.2f}% on the utterances kept out"


def measure_adaptation(run: Run, system: str) -> None:
    for name in ("dev", *prepared.test_sets(run.exp)):
        run.exp.step(
            f"{system}/adapt_{name}",
            partial(_measure, run, system, name),
            needs=[f"{system}/decode_{name}"],
            settings=(run.config.adapt, run.config.seed),
            code=["adaptation", "recipe/adapting"],
        )
