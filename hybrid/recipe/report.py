"""Writing `report.html`, unless the one that is there already shows the same."""

import json
import os
import re
import shutil
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

from hybrid import storage
from hybrid.console import warn
from hybrid.recipe import prepared
from hybrid.recipe.findings import adaptations, sweeps
from hybrid.recipe.results import Scored, scored_sets
from hybrid.recipe.stages import Run

REPORT, PRIVATE, SUMMARY = "report.html", "report-private.html", "data/summary.txt"
_GENERATOR = re.compile(rb'<meta name="generator" content="hybrid (\w+)">')
_PACKAGE = Path(__file__).parent.parent
_CODE = "report/*.py", "report/templates/*", "recipe/report*.py", "recipe/results.py"


def _fingerprint(run: Run, sets: dict[str, Scored]) -> str:
    """A decode's own fingerprint stands for its model, its audio and its transcripts."""
    decodes = [(run.exp.require(d.step), d.row) for scored in sets.values() for _, d in scored]
    audio = {u.clip.file for name in sets for u in prepared.utterances(run.exp, name)}
    at_hand = sum(map(os.path.isfile, audio))  # it may lie on a disk that comes and goes
    series = [*adaptations(run), *sweeps(run)]
    header = run.config.report, run.config.corpus.note, run.corpus.resolve().name
    shown = decodes, series, at_hand, header
    files = [run.exp.root / SUMMARY, *sorted(p for glob in _CODE for p in _PACKAGE.glob(glob))]
    contents = b"".join(path.read_bytes() for path in files if path.exists())
    return sha256(json.dumps(shown, default=asdict).encode() + contents).hexdigest()


def write_report(run: Run) -> Path | None:
    """None if no system has been decoded."""
    path, sets = run.exp.root / REPORT, scored_sets(run)
    made_from = _GENERATOR.search(path.read_bytes()) if path.is_file() else None
    if path.exists() and not made_from:
        warn(f"{path} was not made by hybrid, so no report is written; move it away")
        return None
    if not sets:
        path.unlink(missing_ok=True)
        return None
    fingerprint = _fingerprint(run, sets)
    if not made_from or made_from[1].decode() != fingerprint:
        from hybrid.recipe.report_study import gather
        from hybrid.report.page import render

        page = render(gather(run, sets), f"hybrid {fingerprint}")
        with storage.replacing(path) as draft:
            draft.write_bytes(page.encode())
    # A copy to share, which a later run without --private cannot fill with audio.
    return shutil.copyfile(path, path.with_name(PRIVATE)) if run.config.report.private else path
