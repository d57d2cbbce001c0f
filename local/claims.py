"""Prints the tables of docs/comparisons.md, from a finished run of one of the configs in conf/."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hybrid.recipe import prepared
from hybrid.recipe.config import read_source
from hybrid.recipe.results import Decode, decodes
from hybrid.recipe.stages import open_run, recorded_corpus
from hybrid.report.bootstrap import intervals, relative_gain
from hybrid.report.table import bracketed
from hybrid.report.wer import Errors

UNADAPTED = "mono tri1 tri2 tri3_si"
FBANK_DNNS = "random dropout layerwise dbn autoencoder hybrid relu"
MATCH = -10
"""One system matches another if it makes at most 10% more errors."""


@dataclass(frozen=True)
class Claim:
    """That the best on dev of `new` makes `gain` percent fewer errors than the best of `base`."""

    new: str
    base: str
    gain: float = 0
    unit: str = "wer"


CLAIMS = {
    "pretraining": [
        Claim(f"{FBANK_DNNS} fmllr", f"{UNADAPTED} tri3", 20.71),
        Claim(FBANK_DNNS, UNADAPTED, 20.71),
        Claim("layerwise dbn autoencoder hybrid", "random"),
    ],
    "cnn": [
        Claim("full full_wide", "plain", 5, "per"),
        Claim("limited limited_wide", "plain", 8, "per"),
    ],
    "recurrent": [Claim("blstm", "lstm"), Claim("chunked", "blstm", MATCH)],
    "highway": [Claim("highway sparse distilled", "large", MATCH), Claim("highway", "thin")],
}


def _errors(decode: Decode, unit: str) -> Errors:
    return decode.result if unit == "wer" else decode.finer[unit]


def tables(exp: Path, config: Path) -> Iterator[str]:
    run = open_run(recorded_corpus(exp) or exp, [read_source(config)], exp)
    dev, test = ({d.row["system"]: d for d in decodes(run, name)} for name in ("dev", "test"))
    speakers = np.array(prepared.speakers(run.exp, "test"))
    units = ["wer", "per"] if run.config.report.per else ["wer"]
    for name, decode in test.items():
        row, rates = decode.row, [_errors(decode, unit) for unit in units]
        cells = [f"{dev[name].result.percent:.2f}"]
        spans = zip(rates, intervals(rates, speakers), strict=True)
        cells += [f"{rate.percent:.2f} {bracketed(span)}" for rate, span in spans]
        cells += [f"{row[key] / 1e6:.2f}" for key in ("parameters", "multiply_adds")]
        cells += [f"{row[key]:.0f}" for key in ("train_seconds", "times_real_time")]
        yield f"| `{name}` | {' | '.join(cells)} |"
    for claim in CLAIMS[config.stem]:
        new, base = (
            min(reversed(names.split()), key=lambda name: _errors(dev[name], claim.unit).percent)
            for names in (claim.new, claim.base)
        )
        before, after = (_errors(test[name], claim.unit) for name in (base, new))
        gain = relative_gain(before, after, speakers)
        low, high = gain.interval
        verdict = "held" if low >= claim.gain else "failed" if high < claim.gain else "too close"
        found = f"{gain.percent:.1f}% {bracketed(gain.interval)}"
        yield f"| `{new}` against `{base}` | {claim.gain:g}% | {found} | {verdict} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exp", type=Path)
    parser.add_argument("config", type=Path, help="such as conf/cnn.toml")
    print(*tables(**vars(parser.parse_args())), sep="\n")
