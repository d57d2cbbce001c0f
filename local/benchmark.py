"""Measures the figures in docs/benchmarks.md, through `run.sh`. Run it on a quiet machine."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parent.parent
RACE = ["--config", str(ROOT / "conf/kaldi_an4.toml"), "--stop-stage", "tri3"]


def measure(command: list[str], corpus: Path, exp: Path) -> tuple[float, float]:
    """Wall seconds, and the peak resident gigabytes of the largest process."""
    started = time.perf_counter()
    process = subprocess.Popen([*command, "--corpus", str(corpus), "--exp", str(exp)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, usage.ru_maxrss * unit / 1e9


def error_rates(exp: Path) -> str:
    rows = json.loads((exp / "results.json").read_bytes())
    return ", ".join(f"{row['system']} {row['wer']:.2f}" for row in rows if row["set"] == "test")


def whole_recipe(corpus: Path, out: Path) -> str:
    seconds, gigabytes = measure([str(ROOT / "run.sh")], corpus, out / corpus.name)
    rates = error_rates(out / corpus.name)
    return f"{corpus.name}: {seconds:.0f} s, {gigabytes:.2f} GB; test WER {rates}"


def kaldi_seconds(recipe: Path, corpus: Path, out: Path) -> float:
    """From features to SAT. Kaldi's graph and decoding are left out, though ours are not."""
    subprocess.run(
        [recipe, corpus, out, "1800", "9000"], env=os.environ | {"DECODE": "tri3"}, check=True
    )
    times = (line.split("\t") for line in (out / "times.tsv").read_text().splitlines())
    return sum(
        float(seconds) for name, seconds in times if not name.startswith(("graph", "decode"))
    )


def race(corpus: Path, kaldi_recipe: Path | None, out: Path) -> list[str]:
    lines, kaldi = [], None
    if kaldi_recipe:
        kaldi = kaldi_seconds(kaldi_recipe, corpus, out / "kaldi")
        lines += [f"Kaldi to SAT: {kaldi:.1f} s", (out / "kaldi/wer.tsv").read_text().strip()]
    measure([str(ROOT / "run.sh"), *RACE], corpus, out / "to_compile_kernels")
    for command in ([str(ROOT / "run.sh")], ["hybrid", "run"]):
        name = Path(command[0]).name
        seconds, _ = measure([*command, *RACE], corpus, exp := out / f"race_{name}")
        speed = f", {kaldi / seconds:.1f} times Kaldi's speed" if kaldi else ""
        lines.append(f"{name} to SAT: {seconds:.1f} s{speed}; test WER {error_rates(exp)}")
    network = ["--config", str(ROOT / "conf/kaldi_an4_dnn.toml"), "--stage", "fmllr"]
    seconds, _ = measure([str(ROOT / "run.sh"), *RACE[:2], *network], corpus, exp)
    return [*lines, f"then a network on fMLLR: {seconds:.1f} s; test WER {error_rates(exp)}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="*", help="each gets the whole default recipe")
    parser.add_argument("--race", type=Path, metavar="AN4", help="times conf/kaldi_an4.toml on it")
    parser.add_argument("--kaldi", type=Path, metavar="SCRIPT", help="the rival in that race")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for the experiments")
    arguments = parser.parse_args()
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists, and finished stages in it would not be timed")
    with TemporaryDirectory() as scratch:
        out = (arguments.keep or Path(scratch)).absolute()
        lines = race(arguments.race, arguments.kaldi, out) if arguments.race else []
        lines += [whole_recipe(corpus.resolve(), out) for corpus in arguments.corpora]
    print("", *lines, sep="\n")


if __name__ == "__main__":
    main()
