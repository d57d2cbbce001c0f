import os
import shutil
import subprocess

import pytest

from hybrid.parallel import set_jobs
from tests.support import ROOT, write

SMALL = """
mono = { passes = 12, gaussians = 300 }
tri1 = { passes = 5, gaussians = 500 }
tri2 = { passes = 5, gaussians = 500 }
tri3 = { passes = 5, gaussians = 500 }
dnn = { epochs = 5, layers = 2, width = 128 }
cnn = { epochs = 5, layers = 2, width = 64 }
decode = { beam = 10, lm_weights = [8, 14], word_penalties = [0] }
"""


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    """A part of the embedded corpus, in a folder with an awkward name."""
    corpus = tmp_path_factory.mktemp("corpus") / "mis llamadas ñ"
    for name, step in (("train", 3), ("dev", 8), ("test", 8)):
        for file in ("text", "utt2spk", "wav.scp"):
            lines = (
                (ROOT / "data" / name / file).read_text("utf-8").splitlines(keepends=True)[::step]
            )
            write(corpus / name / file, "".join(lines))
        for line in lines:
            audio = line.split()[1]
            (corpus / audio).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / "data" / audio, corpus / audio)
    shutil.copy(ROOT / "data/lm.txt", corpus)
    write(corpus / "recipe.toml", SMALL + (ROOT / "data/recipe.toml").read_text("utf-8"))
    return corpus


@pytest.fixture(scope="session")
def finished_run(small_corpus, tmp_path_factory):
    """The experiment folder of a whole `run.sh`, and what it printed. Tests must not change it."""
    exp = tmp_path_factory.mktemp("run") / "mi exp"
    command = [ROOT / "run.sh", "--corpus", small_corpus, "--exp", exp]
    done = subprocess.run(
        command, capture_output=True, encoding="utf-8", env=os.environ | {"LC_ALL": "C"}
    )
    assert done.returncode == 0, done.stderr
    return exp, done.stdout


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """Threads gain nothing on models this small, and on a busy machine wait for each other."""
    set_jobs(1)
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))  # The commands that tests start inherit its core.
        os.sched_setaffinity(0, [cores[int(worker.removeprefix("gw")) % len(cores)]])
