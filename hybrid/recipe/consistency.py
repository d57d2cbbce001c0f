"""Settings that are each valid, but do not go together."""

import re
from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from typing import get_args

from hybrid.errors import did_you_mean
from hybrid.settings import ClusterOptions, Config, ExperimentOptions, GmmName, NetworkOptions

GMMS = get_args(GmmName)
TAKEN = "data", "features", "scout", "original", "previous", "tri3_si", "worker-logs"
FEWEST_CEPSTRA = 5
"""From which LDA gets all its dimensions."""
_STACKS = "mlp", "highway", "frequency_cnn"
_ONLY_FOR = {
    "context": ("dnn", "tdnn", "recurrent", *_STACKS),
    "normalise": ("dnn", "tdnn", "cnn", "recurrent", *_STACKS),
    "deltas": _STACKS,
    "activation": _STACKS,
    "pretraining": ("mlp", "highway"),
    "adapt": ("highway",),
    "pooling": ("cnn", "frequency_cnn"),
    **dict.fromkeys(("sharing", "maps", "filter", "pool", "shift"), ("frequency_cnn",)),
    **dict.fromkeys(("cell", "bidirectional", "chunk"), ("recurrent",)),
    "look_ahead": ("recurrent", "transformer"),
    "look_back": ("transformer",),
}
_HYBRID, _SPELLING = ("cross_entropy", "mmi"), ("ctc", "transducer")
_ONLY_WITH = {
    "denominator": ("mmi",),
    **dict.fromkeys(("align_from", "features"), _HYBRID),
    **dict.fromkeys(("units", "subwords"), _SPELLING),
    "subsampling": (*_SPELLING, "classifier"),
    "history": ("transducer",),
}
"""By setting, the losses that it goes with."""

Inconsistency = tuple[tuple[str, ...], str]
"""The keys of a setting, and what is wrong with it."""


def _of_plies(options: NetworkOptions) -> Iterator[tuple[str, str]]:
    for setting in ("maps", "filter", "pool", "shift"):
        if len(getattr(options, setting)) > len(options.sharing):
            yield setting, 'has a value for each convolution layer, but "sharing" lists fewer'
    bands, by_layer = options.mel_bins, (options.filter, options.pool, options.shift)
    for depth in range(len(options.sharing)):
        size, pool, shift = (values[min(depth, len(values) - 1)] for values in by_layer)
        if (span := size + pool - 1) > bands:
            yield "pool", f'and "filter" span {span} bands, but their layer has {bands}'
        bands = 1 + ceil((bands - span) / shift)


def _of_shape(options: NetworkOptions) -> Iterator[tuple[str, str]]:
    def is_set(setting: str) -> bool:
        return getattr(options, setting) != getattr(NetworkOptions(), setting)

    for setting, architectures in _ONLY_FOR.items():
        if is_set(setting) and options.architecture not in architectures:
            yield setting, f"is only for the architecture(s) {', '.join(architectures)}"
    if options.architecture == "frequency_cnn":
        yield from _of_plies(options)
    for setting in ("pretraining", "teacher", "adapt"):
        if getattr(options, setting) and options.loss != "cross_entropy":
            yield setting, 'needs labels for each frame, and so loss = "cross_entropy"'
    for setting, losses in _ONLY_WITH.items():
        if is_set(setting) and options.loss not in losses:
            yield setting, "is only for loss = " + " or ".join(f'"{loss}"' for loss in losses)
    if is_set("subwords") and options.units != "subwords":
        yield "subwords", 'needs units = "subwords"'
    if options.bidirectional and options.width % 2:
        yield "width", "must be even, since each direction has half"
    is_whole = options.architecture == "recurrent" and not options.chunk
    if is_set("look_ahead") and is_whole:
        yield "look_ahead", 'needs a "chunk" to look beyond'


def _of_features(options: NetworkOptions, cepstra: int) -> Iterator[str]:
    wants_only_fbank = (
        options.energy
        or options.adapt
        or options.streams
        or options.architecture == "frequency_cnn"
    )
    if options.features == "both" and wants_only_fbank:
        yield "suits no convnext, transformer, frequency_cnn, energy or adapt"
    if options.features == "both" and cepstra < FEWEST_CEPSTRA:
        yield f"needs features.cepstra of {FEWEST_CEPSTRA} or more"
    if options.features == "fmllr" and (wants_only_fbank or options.architecture == "cnn"):
        yield "has no bands, so it suits no convolution, energy or adapt"


def _lessons(options: NetworkOptions, last_gmm: str) -> tuple[object, ...]:
    """What a student must share with its teacher."""
    inputs = options.features, options.mel_bins, options.energy, options.streams
    return options.loss, *inputs, options.normalise == "speaker", options.align_from or last_gmm


def _of_network(config: Config, name: str, systems: list[str]) -> Iterator[tuple[str, str]]:
    options, gmms = config.networks[name], [gmm for gmm in GMMS if gmm in ("mono", *systems)]
    yield from _of_shape(options)
    if (aligner := options.align_from or gmms[-1]) not in gmms:
        yield "align_from", f'is "{aligner}", which "systems" leaves out'
    if options.features != "fbank" and aligner != "tri3":
        yield "features", 'needs tri3 among "systems", and its alignments'
    for problem in _of_features(options, config.features.cepstra):
        yield "features", problem
    if teacher := options.teacher:
        if teacher not in config.networks or teacher not in systems[: systems.index(name)]:
            yield "teacher", 'must be a network that comes earlier in "systems"'
        elif _lessons(options, gmms[-1]) != _lessons(config.networks[teacher], gmms[-1]):
            yield "teacher", "must have the same loss, features and alignments"


def _of_combination(config: Config, name: str, systems: list[str]) -> Iterator[str]:
    options, known = config.combinations[name], [*GMMS, *config.networks]
    for member in options.of:
        if member in config.combinations:
            yield f'names the combination "{member}"; list its members in its place'
        if member not in known:
            yield f'must be among {", ".join(known)}, not "{member}"{did_you_mean(member, known)}'
        if options.of.count(member) > 1:
            yield f'has "{member}" twice'
        if name in systems and member not in ("mono", *systems):
            yield f'has "{member}", which "systems" leaves out'
        if member in GMMS and not getattr(config, member).decode:
            yield f'has "{member}", which makes no lattices with decode = false'
    if len({config.networks.get(member, NetworkOptions()).symbols for member in options.of}) > 1:
        yield 'has systems that spell words differently; give them all units = "phones"'
    if len(options.of) == 1 and not (options.lm or options.neural_lm):
        yield 'needs a second system to combine, or an "lm" or "neural_lm" to rescore with'


def _of_experiment(options: ExperimentOptions) -> Iterator[Inconsistency]:
    lists = {("sweep", *setting.split(".")): values for setting, values in options.sweep.items()}
    for keys, values in (lists | {("seeds",): options.seeds}).items():
        if any(values.count(value) > 1 for value in values):
            yield ("experiment", *keys), "has a value twice"
        if keys[1:2] in (("experiment",), ("cluster",)):
            yield ("experiment", *keys), "cannot be swept"


def _of_cluster(options: ClusterOptions) -> Iterator[tuple[str, str]]:
    """Its text goes into a shell script."""
    for setting in ("queue", "account", "environment", "interface"):
        if not re.fullmatch(r"[\w@.,:+-]*", getattr(options, setting)):
            yield setting, "must be a name, without spaces or quotes"
    if not all(line.startswith("-") and line.isprintable() for line in options.directives):
        yield "directives", 'must each be one line that starts with "-"'
    if not options.system and replace(options, wait_minutes=1) != ClusterOptions(wait_minutes=1):
        yield "system", 'must be given: "slurm" or "sge"'


def inconsistencies(config: Config) -> Iterator[Inconsistency]:
    """Only the first may be asked for."""
    for name in (*config.networks, *config.combinations):
        if name in TAKEN or not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
            kind = "network" if name in config.networks else "combination"
            yield (name,), f"cannot name a {kind}: it is taken, or not in a-z, 0-9, _ and -"
    known = [*GMMS, *config.networks, *config.combinations]
    for name in (systems := list(config.systems or known)):
        if name not in known:
            hint = did_you_mean(name, known)
            yield ("systems",), f'must be one of {", ".join(known)}, not "{name}"{hint}'
    for name in (name for name in systems if name in config.networks):
        yield from (((name, key), problem) for key, problem in _of_network(config, name, systems))
    for name in config.combinations:
        yield from (((name, "of"), problem) for problem in _of_combination(config, name, systems))
    if (fold := config.corpus.fold) and (len(fold) != 2 or not fold[0] <= fold[1] > 1):
        yield ("corpus", "fold"), "must be a part and the number of parts, such as [2, 5]"
    yield from _of_experiment(config.experiment)
    yield from ((("cluster", key), problem) for key, problem in _of_cluster(config.cluster))
