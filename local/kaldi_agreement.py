"""Measures how often a model imported from Kaldi gives the words that Kaldi gives.

    python local/kaldi_agreement.py RECIPE DATA WORK [SYSTEM...]

RECIPE is a Kaldi recipe that has been run, with path.sh, local/score.sh and a graph for each
system. DATA is a data directory of WAV files. WORK is a new folder. Kaldi decodes DATA there three
times: as usual, with other dither, and with none. Weights are those that are best in the first.
"""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path

from hybrid.corpus.datadir import read_table
from hybrid.textfile import read_text, write_lines

FEATURES = {"usual": (1, ""), "redithered": (2, ""), "undithered": (1, "--dither=0")}
"""Jobs and options. Kaldi seeds its dither anew in each job, so the number of jobs changes it."""
COLUMNS = "System", "Same features", "No dither", "Own dither", "Kaldi with other dither"


def kaldi(work: Path, *command: object) -> None:
    with (work / "kaldi.log").open("a") as log:
        subprocess.run(list(map(str, command)), cwd=work, stdout=log, stderr=log, check=True)


def hybrid(*arguments: object) -> None:
    command = [sys.executable, "-m", "hybrid", *map(str, arguments)]
    subprocess.run(command, stdout=sys.stderr, check=True)


def prepare(recipe: Path, data: Path, work: Path) -> None:
    work.mkdir(parents=True)
    for name in ("steps", "utils", "local", "path.sh"):
        (work / name).symlink_to((recipe / name).resolve())
    for name, (jobs, options) in FEATURES.items():
        (work / name).mkdir()
        for file in ("wav.scp", "text", "utt2spk", "spk2utt"):
            shutil.copy(data / file, work / name)
        write_lines(work / f"{name}.conf", [read_text(recipe / "conf/mfcc.conf"), options])
        kaldi(work, "steps/make_mfcc.sh", "--nj", jobs, "--mfcc-config", f"{name}.conf", name)
        kaldi(work, "steps/compute_cmvn_stats.sh", name)


def agreeing(one: Path, other: Path) -> str:
    ours, theirs = read_table(one), read_table(other)
    return f"{sum(ours[key].text == line.text for key, line in theirs.items())}/{len(theirs)}"


def measure(source: Path, work: Path) -> list[list[str]]:
    system, adapts = work / source.name, (source / "final.alimdl").exists()
    shutil.copytree(source, system, ignore=shutil.ignore_patterns("decode*", "log", "*.gz"))
    script = "steps/decode_fmllr.sh" if adapts else "steps/decode.sh"
    for name in FEATURES:
        out = system / ("decode_dev" if name == "usual" else name)
        kaldi(work, script, "--nj", 1, system / "graph", name, out)
    for name in ("usual", "undithered"):
        hybrid(
            "import-kaldi", system, system / f"our_{name}", "--mfcc-config", work / f"{name}.conf"
        )
        hybrid("decode", system / f"our_{name}", work / name, system / f"from_{name}")
    hybrid("decode", system / "our_usual", work / "usual", system / "from_features", "--features")

    rows = []
    for suffix, ours in [(".si", "text_si")] * adapts + [("", "text")]:
        best = read_text(system / f"decode_dev{suffix}/scoring_kaldi/best_wer")
        ((weight, penalty),) = re.findall(r"/wer_(\d+)_(\S+)", best)
        usual, redithered, undithered = (
            system / f"{name}{suffix}/scoring_kaldi/penalty_{penalty}/{weight}.txt"
            for name in ("decode_dev", "redithered", "undithered")
        )
        pairs = (
            (system / "from_features" / ours, usual),
            (system / "from_undithered" / ours, undithered),
            (system / "from_usual" / ours, usual),
            (redithered, usual),
        )
        rows.append(
            [f"{source.name}{suffix} ({weight}, {penalty})", *(agreeing(*p) for p in pairs)]
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("recipe", "data", "work"):
        parser.add_argument(name, type=lambda text: Path(text).absolute())
    parser.add_argument("systems", nargs="*", default=["mono", "tri1", "tri2", "tri3"])
    arguments = parser.parse_args()
    prepare(arguments.recipe, arguments.data, arguments.work)
    print(*COLUMNS, sep="\t")
    for name in arguments.systems:
        for row in measure(arguments.recipe / "exp" / name, arguments.work):
            print(*row, sep="\t", flush=True)


if __name__ == "__main__":
    main()
