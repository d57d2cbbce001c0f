"""The report as one HTML file that needs no other, and may fetch nothing."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from hashlib import sha256
from itertools import count
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hybrid.report import accuracy, method, mistakes
from hybrid.report.blocks import Block, Heading, Section, data_uri
from hybrid.report.series import plots
from hybrid.report.study import Study, Trial
from hybrid.report.table import bracketed, rate_intervals

TEMPLATES = Path(__file__).parent / "templates"
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
"""The characters that XML has no way to hold."""


def _sections(study: Study) -> list[Section]:
    """One that has nothing to say is left out."""
    several = len(study.trials) > 1

    def for_each_set(part: Callable[[Study, Trial], Iterator[Block]]) -> Iterator[Block]:
        for trial in study.trials:
            if blocks := list(part(study, trial)):
                yield from [Heading(trial.name), *blocks] if several else blocks

    has_gmm = any(system.family == "gmm" for system in study.systems)
    parts = {
        "Every test set": accuracy.overview(study) if several else (),
        "Accuracy": for_each_set(accuracy.accuracy),
        "GMM against network" if has_gmm else "Fine-tuning": for_each_set(accuracy.comparison),
        "Speakers": for_each_set(accuracy.speakers),
        "Errors": for_each_set(mistakes.error_kinds),
        "Size and time": for_each_set(accuracy.cost),
        "Experiments": plots("experiments", study.sweeps),
        "Speaker adaptation": plots("adaptation", study.adaptations),
        "Training": method.training(study),
        "Worst utterances": for_each_set(mistakes.worst_utterances),
        "Corpus": method.corpus(study),
        "Method": method.method(study),
    }
    return [Section(title, blocks) for title, part in parts.items() if (blocks := list(part))]


def _headline(trial: Trial) -> tuple[str, str]:
    best = trial.best.result
    span = bracketed(rate_intervals([best.test], trial.speakers)[0])
    chosen = ", picked on dev" if len(trial.outputs) > 1 else ""
    meaning = f"Word error rate of {best.name}{chosen}, on {trial.name}. 95% interval {span}."
    return f"{best.test.percent:.2f}%", meaning


def _writable(text: str) -> str:
    return _UNWRITABLE.sub("\ufffd", text)


def _policy(style: str, script: str) -> str:
    def only(source: str) -> str:
        return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"

    return (
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; media-src data:; "
        f"style-src {only(style)}; script-src {only(script)}"
    )


def render(study: Study, generator: str = "hybrid") -> str:
    jinja = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters |= {
        "kind": lambda block: type(block).__name__.lower(),
        "file_name": lambda name: re.sub(r"[^\w-]+", "-", name)[:80],
        "svg_file": lambda svg: _writable(svg).encode(),
    }
    style, script = ((TEMPLATES / name).read_text("utf-8") for name in ("page.css", "page.js"))
    page = jinja.get_template("page.html").render(
        corpus="" if study.private else study.corpus,
        note=study.note,
        private=study.private,
        headlines=[_headline(trial) for trial in study.trials],
        sections=_sections(study),
        generator=generator,
        policy=_policy(style, script),
        style=style,
        script=script,
        data_uri=data_uri,
        next_figure=count(1).__next__,
        next_table=count(1).__next__,
    )
    return _writable(page)
