"""The steps that put language models into model folders, for rescoring."""

from collections.abc import Iterable
from hashlib import file_digest, sha256
from pathlib import Path

from hybrid import storage
from hybrid.lm.loading import NGRAMS, load_ngrams, save_ngrams
from hybrid.recipe.experiment import Draft, link_folder
from hybrid.recipe.stages import Run

_CODE = ["lang/arpa", "lang/ngrams", "lm/loading"]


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
