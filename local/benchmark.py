"""Times every feature, beside its peer where it has one. Run it on a quiet Linux machine.

It prints the rows of docs/speed.md. Python is timed on one thread, and commands on all cores unless
they stand beside one of Kaldi's programs.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command and Kaldi's recipe set it

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import dialing, growth, kernels, tools
from bench.kaldi_races import Race
from bench.timing import HEADER, ROOT, Places, error_rates, program, row

from hybrid.parallel import set_jobs


def recipes(places: Places) -> Iterator[str]:
    for corpus in (ROOT / "data", places.corpus("an4"), places.corpus("es_digits")):
        exp = places.work / f"default_{corpus.name}"
        timed = program(ROOT / "run.sh", "--corpus", corpus, "--exp", exp)
        yield row("The default recipe", corpus.name, "run.sh", timed, note=error_rates(exp))


PARTS: dict[str, Callable[[Places], Iterator[str]]] = {
    "kernels": kernels.kernels,
    "tools": tools.tools,
    "dialer": dialing.dialer,
    "whisper": dialing.whisper,
    "growth": growth.growth,
    "an4-stages": lambda places: Race(places, "an4").stages(),
    "an4-training": lambda places: Race(places, "an4").training(),
    "pocketsphinx": dialing.pocketsphinx,
    "minilibri-stages": lambda places: Race(places, "minilibri").stages(),
    "minilibri-training": lambda places: Race(places, "minilibri").training(),
    "minilibri-copies": growth.fifty_hours,
    "recipes": recipes,
}


def main() -> None:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("shared", type=path, help="with corpora/, spanish/ and peers/kaldi_recipe.sh")
    add("work", type=path, help="a folder for scratch files, which may be overwritten")
    add("--minilibri", type=path, help="that corpus, with its audio")
    add("--kaldi", type=path, help="the folder of Kaldi's programs")
    add("--egs", type=path, help="Kaldi's egs/wsj/s5")
    add("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help=", ".join(PARTS))
    names = (options := vars(parser.parse_args())).pop("only")
    places = Places(**options)
    if any(name.endswith(("stages", "training")) for name in names) and not (
        places.kaldi and places.egs
    ):
        parser.error("the races need --kaldi and --egs; leave them out with --only")
    if any(name.startswith("minilibri") for name in names) and not places.minilibri:
        parser.error("give --minilibri, or leave its parts out with --only")
    places.work.mkdir(parents=True, exist_ok=True)
    os.environ["XDG_CACHE_HOME"] = str(places.work / "cache")
    set_jobs(1)
    print(HEADER)
    for name in names:
        for line in PARTS[name](places):
            print(line, flush=True)


if __name__ == "__main__":
    main()
