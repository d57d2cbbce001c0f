"""From a Kaldi GMM system and its graph to a model folder."""

import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from hybrid import storage
from hybrid.console import say, warn
from hybrid.errors import HybridError, some
from hybrid.gmm.mixtures import DiagGmm
from hybrid.gmm.model import KaldiGmmModel
from hybrid.graph.fst import Fst
from hybrid.graph.openfst import read_openfst, write_openfst
from hybrid.kaldi.conversion import Conversion, convert
from hybrid.kaldi.folders import new_folder
from hybrid.kaldi.frontend import CMVN, read_extractor, read_options, read_projection
from hybrid.kaldi.mdl import Transitions, read_gmm
from hybrid.kaldi.phones import PhoneMap, read_align_lexicon, read_phones
from hybrid.kaldi.symbols import read_symbols
from hybrid.kaldi.tree import read_tree
from hybrid.lang.lexicon import lexicon_lines
from hybrid.model import Tuning, write_manifest
from hybrid.search.beam import Weights
from hybrid.settings import BeamOptions
from hybrid.textfile import read_text, write_lines

BEAM = BeamOptions(beam=13.0, max_active=7000)
WEIGHTS = Weights(lm_weight=12.0)
"""Both are those of steps/decode.sh."""
_BEST = re.compile(r"wer_([1-9]\d*)(?:_(-?\d+(?:\.\d+)?))?\s*$")


@dataclass(frozen=True)
class Source:
    """A Kaldi system. What is unset is found as the usual recipe lays it out."""

    folder: Path
    graph: Path | None = None
    mfcc_config: Path | None = None
    lm_weight: float | None = None
    word_penalty: float | None = None


def _graph_folder(source: Source) -> Path:
    found = [source.graph] if source.graph else sorted(source.folder.glob("graph*"))
    found = [folder for folder in found if (folder / "HCLG.fst").is_file()]
    if len(found) == 1:
        return found[0]
    if found:
        raise HybridError(f"{source.folder}: pick a --graph from {some(map(str, found))}")
    raise HybridError(
        f"{source.graph or source.folder / 'graph'}: there is no HCLG.fst here; "
        "make one with utils/mkgraph.sh, and name its folder with --graph"
    )


def _mfcc_config(source: Source) -> Path:
    if source.mfcc_config:
        if not source.mfcc_config.is_file():
            raise HybridError(f"{source.mfcc_config}: there is no such file")
        return source.mfcc_config
    folder = source.folder.absolute()
    for home in (folder, *folder.parents[:3], *folder.resolve().parents[:3]):
        if (config := home / "conf/mfcc.conf").is_file():
            if others := [n for n in ("plp.conf", "fbank.conf") if (config.parent / n).exists()]:
                warn(f"{config.parent} has {some(others)} too; only a model of MFCCs will work")
            say(f"features: {config}")
            return config
    raise HybridError(
        f"{source.folder}: found no conf/mfcc.conf; name it with --mfcc-config "
        "(models of PLP, fbank or pitch features are not supported)"
    )


def _weights(source: Source, first_pass: bool) -> Weights:
    """Those that scored best in Kaldi, on a dev set if one was decoded."""
    scored = [
        path
        for path in source.folder.glob("decode*/scoring_kaldi/best_wer")
        if first_pass or not path.parts[-3].endswith(".si")
    ]
    scored.sort(key=lambda p: ("dev" not in p.parts[-3], not p.parts[-3].endswith(".si"), p))
    weights, origin = WEIGHTS, "Kaldi's default"
    if scored and (best := _BEST.search(read_text(scored[0]))):
        weights, origin = Weights(float(best[1]), float(best[2] or 0)), str(scored[0])
    given = {n: v for n in asdict(weights) if (v := getattr(source, n)) is not None}
    weights = replace(weights, **given)
    if not (0.1 <= weights.lm_weight <= 1000 and abs(weights.word_penalty) <= 1000):
        raise HybridError("the LM weight must be from 0.1 to 1000, and the penalty within ±1000")
    if not first_pass and len(given) < 2:
        say(f"LM weight {weights.lm_weight:g}, word penalty {weights.word_penalty:g}: {origin}")
    return weights


def _conversion(folder: Path, graph: Path, model: Transitions) -> tuple[Conversion, PhoneMap]:
    own, theirs = folder / "phones.txt", graph / "phones.txt"
    phones = read_phones(graph, set(model.topology))
    if own.exists():
        tables = [read_symbols(path) for path in (own, theirs)]
        if any(tables[0].get(phone) != tables[1][phone] for phone in model.topology):
            raise HybridError(f"{theirs}: these are not the phones of {own}; remake the graph")
    if any(state.pdf_class < 0 for states in model.topology.values() for state in states[:-1]):
        raise HybridError(f"{folder / 'final.mdl'}: states that emit nothing are not supported")
    try:
        return convert(model, read_tree(folder / "tree"), phones), phones
    except ValueError:
        raise HybridError(f"{folder / 'tree'}: this is not the tree of final.mdl") from None


def _write_graph(graph: Path, conversion: Conversion, pdfs: int, out: Path) -> None:
    hclg, words = read_openfst(graph / "HCLG.fst"), read_symbols(graph / "words.txt")
    arcs, count = hclg.arcs, graph / "num_pdfs"
    same_pdfs = not count.exists() or read_text(count).strip() == str(pdfs)
    if not (same_pdfs and np.isin(arcs["input"], range(len(conversion.ids))).all()):
        raise HybridError(f"{graph}: it was made for another model; run utils/mkgraph.sh again")
    if not np.isin(arcs["output"], [0, *words]).all():
        raise HybridError(f"{graph / 'words.txt'}: it lacks some of the words of HCLG.fst")
    numbers = sorted({0, *words})
    arcs["input"], arcs["output"] = (
        conversion.ids[arcs["input"]],
        np.searchsorted(numbers, arcs["output"]),
    )
    ours = Fst.from_arcs(hclg.start, hclg.final, hclg.sources, arcs)
    out.mkdir()
    storage.save(out / "graph.npz", ours)
    write_openfst(ours, out / "HCLG.fst")
    write_lines(out / "words.txt", (f"{words.get(n, '<eps>')} {k}" for k, n in enumerate(numbers)))


def _unadapted(folder: Path, final: DiagGmm) -> DiagGmm | None:
    """The model of a SAT system's first pass; None for other systems."""
    if not (path := folder / "final.alimdl").exists():
        if any(folder.glob("trans.[0-9]*")):
            raise HybridError(f"{path}: the file is missing, and a SAT system needs it")
        return None
    _, gmm = read_gmm(path)
    if gmm.means.shape != final.means.shape or not np.array_equal(gmm.sizes, final.sizes):
        raise HybridError(f"{path}: it was not made from the final.mdl beside it")
    return gmm


def import_model(source: Source, out: Path) -> None:
    folder = source.folder
    with new_folder(out) as draft:
        transitions, final = read_gmm(folder / "final.mdl")
        unadapted, graph = _unadapted(folder, final), _graph_folder(source)
        extractor = read_extractor(_mfcc_config(source))
        projection, offset = read_projection(folder, extractor.options.cepstra, final.dim)
        conversion, phones = _conversion(folder, graph, transitions)
        _write_graph(graph, conversion, len(final.sizes), draft / "graph")
        if (path := graph / "phones/align_lexicon.txt").exists():
            lexicon = read_align_lexicon(path, phones)
            write_lines(draft / "graph/lexiconp.txt", lexicon_lines(lexicon))
        elif phones.marks_words:
            warn(f"{path} is missing, so the model can neither align nor take a --grammar")
        else:
            raise HybridError(f"{path}: the file is missing; copy it from the lang folder")

        def ours(gmm: DiagGmm) -> DiagGmm:
            return conversion.mixtures(replace(gmm, means=gmm.means - offset))

        means, variances = read_options(folder / "cmvn_opts", CMVN).values()
        gmm = ours(unadapted or final)
        storage.save(
            draft / "gmm.npz", KaldiGmmModel(projection, gmm, means, variances, phones.marks_words)
        )
        if unadapted:
            storage.save(draft / "adapted_gmm.npz", ours(final))
        storage.save(draft / "hmm.npz", conversion.hmm)
        weights = _weights(source, first_pass=False)
        tuning = Tuning(BEAM, _weights(source, first_pass=True) if unadapted else weights, weights)
        (draft / "tuning").mkdir()
        storage.save_json(draft / "tuning/tuning.json", asdict(tuning))
        write_manifest(draft, "kaldi", bool(unadapted), extractor, phones.names)
