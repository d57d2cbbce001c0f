"""The stage of a system that is made from the lattices of others."""

import shutil
import time
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass, fields, replace
from functools import cache, partial
from pathlib import Path

from hybrid import storage
from hybrid.combination import NEURAL, Blend, Combination, language_models, own_ngrams, stored_blend
from hybrid.decoder import Decoder
from hybrid.lm.rescorer import Rescored, Rescorer
from hybrid.model import FORMAT_VERSION, MEMBERS, member_folders, read_manifest
from hybrid.parallel import map_shards, map_with_progress
from hybrid.recipe import prepared
from hybrid.recipe.decoding import SEARCH_CODE, last_pass, oracle_wer, wer_line, write_hypotheses
from hybrid.recipe.experiment import RECIPE_ONLY, Draft, link_folder
from hybrid.recipe.language_models import digest, store_ngrams
from hybrid.recipe.stages import Run
from hybrid.report.wer import Errors
from hybrid.search.lattice import Lattices
from hybrid.search.union import AS_IT_IS
from hybrid.settings import CombinationOptions
from hybrid.textfile import write_lines
from hybrid.transcript import set_ctm

CODE = [*SEARCH_CODE, "combination", "lm/rescorer", "lm/neural", "recipe/combining"]
USUAL = Blend(scale=0.75)
LEAST_SAVING = 0.01
"""Dev sets are small: a value must save this share of the errors, and over one, to be taken."""


def _assemble(run: Run, name: str) -> None:
    root, members = run.exp.root, run.config.combinations[name].of
    arpa, neural = (run.language_model(name, setting) for setting in ("lm", "neural_lm"))
    ngrams = [store_ngrams(run, arpa)] if arpa else []
    files = []
    if neural:
        from hybrid.lm.neural import NETWORK, WORDS, NeuralModel

        NeuralModel(neural)  # so that damage is reported in the user's own files
        files = [neural / NETWORK, neural / WORDS]

    def build(draft: Draft) -> None:
        for member in members:
            link_folder(root / member, draft.folder / MEMBERS / member, *RECIPE_ONLY)
        for step in ngrams:
            link_folder(root / step, draft.folder)
        for file in files:
            (draft.folder / NEURAL).mkdir(exist_ok=True)
            shutil.copyfile(file, draft.folder / NEURAL / file.name)
        own = {member: read_manifest(root / member) for member in members}
        manifest = {
            "format": FORMAT_VERSION,
            "family": "nnet" if any(its["family"] == "nnet" for its in own.values()) else "gmm",
            "adapted": any(own[m]["adapted"] or (root / m / "front").is_dir() for m in members),
            "members": members,
        }
        storage.save_json(draft.folder / "model.json", manifest)

    needs = [f"{member}/{part}" for member in members for part in ("tuning", "lm")]
    settings = members, list(map(digest, files))
    run.exp.step(name, build, needs=[*needs, *ngrams], settings=settings, code=["recipe/combining"])


def _open(folder: Path) -> Combination:
    members = list(map(Decoder, member_folders(folder)))
    others, first = language_models(folder), members[0]
    rescorer = Rescorer(first.words, own_ngrams(first.folder), others) if others else None
    return Combination(members, rescorer, USUAL)


@dataclass(frozen=True)
class _Gathered:
    """The members' lattices of a set, rescored."""

    name: str
    utterances: list[list[Rescored]]
    seconds: float
    """With those that the members took."""
    audio: float


def _gather(run: Run, combination: Combination, name: str) -> _Gathered:
    started, columns, passes = time.perf_counter(), [], []
    for member in combination.members:
        folder, weights = run.exp.root / member.folder.name / f"decode_{name}", member.model.tuning
        lattices = storage.load(folder / "lattices.npz", Lattices)
        columns.append([Rescored(lattice, weights.adapted_pass) for lattice in lattices])
        passes.append(last_pass(folder))
    rows = list(map(list, zip(*columns, strict=True)))
    utterances = list(map_with_progress(f"{name}: rescoring", combination.rescored, rows))
    seconds = time.perf_counter() - started + sum(each["seconds"] for each in passes)
    return _Gathered(name, utterances, seconds, passes[0]["audio"])


def _store(run: Run, combination: Combination, gathered: _Gathered, folder: Path) -> None:
    started, name = time.perf_counter(), gathered.name
    verdicts = list(map_shards(combination.verdict, gathered.utterances))
    seconds = gathered.seconds + time.perf_counter() - started
    texts = [combination.members[0].names(verdict.network.words) for verdict in verdicts]
    lattices, references = [v.lattice for v in verdicts], prepared.transcripts(run.exp, name)
    row = {
        "suffix": "",
        "seconds": seconds,
        "audio": gathered.audio,
        "errors": write_hypotheses(run, name, texts, folder / "text"),
        "oracle_wer": oracle_wer(combination.words, lattices, AS_IT_IS, references),
    }
    heard = map_shards(combination.heard_words, verdicts)
    write_lines(folder / "ctm", set_ctm(prepared.utterance_ids(run.exp, name), heard))
    storage.save_json(folder / "passes.json", [row])


def best_blend(options: CombinationOptions, errors: Callable[[Blend], int]) -> Blend:
    """From the usual one, a setting at a time."""
    axes = {"neural_share": (0.3, 0.7)} if options.neural_lm else {}
    if options.lm or options.neural_lm:
        axes |= {"lm_factor": (0.85, 1.2), "added_penalty": (-1.0, 1.0)}
    best = USUAL
    for setting, values in (axes | {"scale": (0.5, 1.0)}).items():
        rival = min((replace(best, **{setting: value}) for value in values), key=errors)
        if errors(best) - errors(rival) > max(1, LEAST_SAVING * errors(best)):
            best = rival
    return best


def _tune(run: Run, name: str, opened: Callable[[], Combination], draft: Draft) -> str:
    combination, references = opened(), prepared.transcripts(run.exp, "dev")
    dev = _gather(run, combination, "dev")
    table = ["\t".join([*(field.name for field in fields(Blend)), "wer"])]

    @cache
    def errors(blend: Blend) -> int:
        verdicts = map_shards(replace(combination, blend=blend).verdict, dev.utterances)
        texts = [combination.members[0].names(verdict.network.words) for verdict in verdicts]
        result = Errors.between(references, texts)
        table.append("\t".join([*map(str, astuple(blend)), f"{result.percent:.2f}"]))
        return int(result.errors.sum())

    blend = best_blend(run.config.combinations[name], errors)
    storage.save_json(draft.folder / "tuning.json", asdict(blend))
    write_lines(draft.folder / "dev_wer.tsv", table)
    (folder := draft.folder / "decode_dev").mkdir(exist_ok=True)
    _store(run, replace(combination, blend=blend), dev, folder)
    return f"scale {blend.scale:g}"


def run_stage(run: Run, name: str) -> None:
    exp, members = run.exp, run.config.combinations[name].of
    _assemble(run, name)
    opened = cache(partial(_open, exp.root / name))

    def decodes(part: str) -> list[str]:
        return [f"{member}/decode_{part}" for member in members]

    def decode(part: str, draft: Draft) -> str:
        if part == "dev":  # which tuning has decoded
            link_folder(exp.root / name / "tuning/decode_dev", draft.folder)
        else:
            combination = replace(opened(), blend=stored_blend(exp.root / name))
            _store(run, combination, _gather(run, combination, part), draft.folder)
        return wer_line(run, part, draft.folder)

    tuning = f"{name}/tuning"
    exp.step(tuning, partial(_tune, run, name, opened), needs=[name, *decodes("dev")], code=CODE)
    for part in ("dev", *prepared.test_sets(exp)):
        exp.step(f"{name}/decode_{part}", partial(decode, part), needs=[tuning, *decodes(part)])
