"""The steps that put language models into model folders, for rescoring."""

import shutil
from collections.abc import Iterable
from hashlib import file_digest, sha256
from pathlib import Path

from hybrid import storage
from hybrid.lm.loading import NGRAMS, load_ngrams, save_ngrams
from hybrid.recipe.experiment import STAMP, Draft, link_or_copy
from hybrid.recipe.features import TRAINING_STATE
from hybrid.recipe.stages import Run

RECIPE_ONLY = "biphones*", "HCLG.fst", "decode_*", "phone_*", "adapt_*", TRAINING_STATE
"""What a model can do without, inside the folder of another."""
_CODE = ["lang/arpa", "lang/ngrams", "lm/loading"]


def link_folder(source: Path, target: Path, *left_out: str) -> None:
    """From a step's folder, whose files never change."""
    skip = shutil.ignore_patterns(STAMP, "*.partial", ".*", *left_out)
    shutil.copytree(source, target, ignore=skip, copy_function=link_or_copy, dirs_exist_ok=True)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _convert(run: Run, step: str, arpa: Path, needs: Iterable[str], contents: str) -> Path:
    def build(draft: Draft) -> str | None:
        save_ngrams(draft.folder / NGRAMS, ngrams := load_ngrams(arpa))
        return f"{len(ngrams)} n-grams of {arpa.name}" if contents else None

    return run.exp.step(step, build, needs=needs, settings=contents, code=_CODE)


def store_ngrams(run: Run, arpa: Path) -> str:
    """Makes the step that holds them, so that a large file is parsed once, and returns its name."""
    step = f"data/ngrams.{sha256(bytes(arpa.resolve())).hexdigest()[:8]}"
    _convert(run, step, arpa, (), digest(arpa))
    return step


def keep_graph_ngrams(run: Run, system: str) -> None:
    """Rescoring takes them off again. A graph for other n-grams needs the chance of silence."""
    step = "data/ngrams.graph"
    source = _convert(run, step, run.exp.root / "data/lm/lm.arpa", ["data/lm"], "")

    def build(draft: Draft) -> None:
        link_folder(source, draft.folder)
        storage.save_json(draft.folder / "silence.json", run.config.lang.silence_probability)

    run.exp.step(f"{system}/lm", build, needs=[f"{system}/graph", step])
