"""How a Kaldi system makes its features, as its option files tell."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hybrid.arrays import Floats
from hybrid.errors import HybridError, did_you_mean
from hybrid.features.extraction import Extractor
from hybrid.features.transforms import delta_projection
from hybrid.kaldi.stream import opened
from hybrid.settings import FeatureOptions
from hybrid.textfile import numbered_lines

Options = dict[str, Any]


@dataclass(frozen=True)
class Range:
    """The values of an option that we can follow. The first is Kaldi's default."""

    default: float
    low: float
    high: float


MFCC: Options = {
    "sample-frequency": Range(16000, 4000, 48000),
    "num-mel-bins": Range(23, 3, 256),
    "num-ceps": Range(13, 1, 256),
    "low-freq": Range(20.0, 0, 24000),
    "high-freq": Range(0.0, -24000, 24000),
    "dither": Range(1.0, 0, 1000),
    "use-energy": (True, False),
    "energy-floor": Range(0.0, 0, 1e30),
    "allow-downsample": (False, True),
    "allow-upsample": (False, True),
    "min-duration": Range(0.0, 0, math.inf),
    "channel": Range(-1, -1, math.inf),
    "verbose": Range(0, 0, math.inf),
    "vtln-low": Range(100.0, -math.inf, math.inf),
    "vtln-high": Range(-500.0, -math.inf, math.inf),
    "vtln-warp": (1.0,),
    "frame-length": (25.0,),
    "frame-shift": (10.0,),
    "preemphasis-coefficient": (0.97,),
    "cepstral-lifter": (22.0,),
    "window-type": ("povey",),
    "snip-edges": (True,),
    "raw-energy": (True,),
    "remove-dc-offset": (True,),
    "round-to-power-of-two": (True,),
    "htk-compat": (False,),
    "subtract-mean": (False,),
}
CMVN: Options = {"norm-means": (True, False), "norm-vars": (False, True)}
SPLICE: Options = {"left-context": Range(4, 0, 50), "right-context": Range(4, 0, 50)}
DELTAS: Options = {"delta-order": Range(2, 0, 9), "delta-window": Range(2, 1, 9)}
_KALDI_NAMES = {
    "sample_rate": "sample-frequency",
    "mel_bins": "num-mel-bins",
    "cepstra": "num-ceps",
    "low_hz": "low-freq",
    "high_hz": "high-freq",
    "dither": "dither",
}
_TRUTH = dict.fromkeys(["", "true", "t", "1"], True) | dict.fromkeys(["false", "f", "0"], False)


def _value(text: str, allowed: Range | tuple[Any, ...]) -> Any:
    """None if it is not allowed."""
    default = allowed.default if isinstance(allowed, Range) else allowed[0]
    try:
        parse: Any = {bool: _TRUTH.__getitem__, str: str}.get(type(default), float)
        value = parse(text.lower())
        if isinstance(allowed, Range):
            fits = allowed.low <= value <= allowed.high and type(default)(value) == value
            return type(default)(value) if fits else None
    except (KeyError, ValueError, OverflowError):
        return None
    return value if value in allowed else None


def read_options(path: Path, known: Options) -> Options:
    """Options such as `--use-energy=false`. Without the file, Kaldi's defaults."""
    options = {name: a.default if isinstance(a, Range) else a[0] for name, a in known.items()}
    for number, line in numbered_lines(path) if path.exists() else ():
        for option in filter(None, f" {line.partition('#')[0]}".replace("\t", " ").split(" --")):
            name, _, text = (part.strip() for part in option.partition("="))
            if not (name := name.lower().replace("_", "-")):
                continue
            if name not in known or not line.startswith("--"):
                hint = did_you_mean(f"--{name}", (f"--{other}" for other in known))
                raise HybridError(f'{path}:{number}: "{name}" is no option that we know here{hint}')
            if (value := _value(text, known[name])) is None:
                raise HybridError(
                    f"{path}:{number}: --{name}={text} is not supported; "
                    f"correct it, or retrain with --{name}={str(options[name]).lower()}"
                )
            options[name] = value
    return options


def read_extractor(config: Path) -> Extractor:
    given = read_options(config, MFCC)
    options = FeatureOptions(**{ours: given[name] for ours, name in _KALDI_NAMES.items()})
    energy_floor = given["energy-floor"] if given["use-energy"] else None
    extractor = Extractor("mfcc", options, energy_floor, compressed=True)
    try:
        extractor.compute(np.zeros(0, np.float32))
    except HybridError as error:
        raise HybridError(f"{config}: {error}") from None
    return extractor


def mfcc_config_lines(options: FeatureOptions) -> list[str]:
    lines = [f"--{name}={getattr(options, ours)}" for ours, name in _KALDI_NAMES.items()]
    return ["--use-energy=false", *lines]


def read_projection(folder: Path, cepstra: int, dim: int) -> tuple[Floats, Floats]:
    """From spliced cepstra to the model's `dim` dimensions, and an offset to add to those."""
    offset = np.zeros(dim, np.float32)
    if (path := folder / "final.mat").exists():
        left, right = read_options(folder / "splice_opts", SPLICE).values()
        with opened(path, "a matrix") as stream:
            matrix = stream.matrix().astype(np.float32)
        frames = left + 1 + right
        if matrix.shape[1] == frames * cepstra + 1:
            matrix, offset = matrix[:, :-1], matrix[:, -1]
        if len(matrix) != dim or not np.isfinite(matrix).all():
            raise HybridError(f"{path}: it does not give the {dim} dimensions of final.mdl")
        wanted = matrix.shape[1] / frames
        padding = cepstra * (max(left, right) - np.array([left, right]))
        projection = np.pad(matrix, ((0, 0), tuple(padding)))
    else:
        order, window = read_options(folder / "delta_opts", DELTAS).values()
        wanted, projection = dim / (order + 1), delta_projection(cepstra, order, window)
    if wanted != cepstra:
        cause = (
            "the other 3 will be pitch, which is not supported"
            if wanted == cepstra + 3
            else "check --mfcc-config, and that final.mat and splice_opts are the model's own"
        )
        raise HybridError(
            f"{folder}: the model takes {wanted:.3g} features a frame, and the MFCC options "
            f"give {cepstra}; {cause}"
        )
    return projection, offset
