"""Real schedulers and workers, each a process of its own on the loopback interface."""

import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest

from hybrid import storage
from tests.support import hybrid, write

pytest.importorskip("distributed")

DIES_IN_A_PASS = """
import os, signal
from distributed import WorkerPlugin

class Fuse(WorkerPlugin):
    left = 7
    def transition(self, key, start, finish, **_):
        self.left -= finish == "executing" and key.startswith("gmm.training.gather")
        if not self.left:
            os.kill(os.getpid(), signal.SIGKILL)

async def dask_setup(worker):
    await worker.plugin_add(Fuse(), name="fuse")
"""


@pytest.fixture
def cluster(tmp_path):
    """Its address, and a worker that will be killed. Another one lasts."""
    with ExitStack() as stack:

        def start(program, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments]
            command += ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]
            command += [f"--scheduler-file={tmp_path / 'scheduler.json'}"]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port=0")
        start("worker", "--no-nanny", "--nthreads=1")
        fuse = write(tmp_path / "fuse.py", DIES_IN_A_PASS)
        doomed = start("worker", "--no-nanny", "--nthreads=1", f"--preload={fuse}")
        while not (found := [p for p in tmp_path.glob("scheduler.json") if p.stat().st_size]):
            assert scheduler.poll() is None
            time.sleep(0.05)
        yield json.loads(found[0].read_bytes())["address"], doomed


def test_a_cluster_that_loses_a_worker_gives_the_very_same_results(cluster, finished_run, tmp_path):
    (address, doomed), alone = cluster, finished_run[0]
    exp = shutil.copytree(alone, tmp_path / "exp")
    for step in ("features/mfcc_test", "tri3", "cnn/decode_test"):
        shutil.rmtree(exp / step)

    # The path is relative, and the workers stand in another folder.
    said = hybrid(
        "run", "--exp=exp", "--stage=features", "--scheduler", address, cwd=tmp_path
    ).stderr

    assert doomed.poll() == -signal.SIGKILL
    assert "tri2: up to date" in said
    for name in ("gmm.npz", "adapted_gmm.npz", "training.npz", "decode_test/lattices.npz"):
        found, expected = (storage.load_arrays(e / "tri3" / name) for e in (exp, alone))
        assert all(np.array_equal(found[key], expected[key]) for key in expected)
    for name in ("features/mfcc_test/frames3.f32", "cnn/decode_test/ctm"):
        assert (exp / name).read_bytes() == (alone / name).read_bytes()
    stamps = (storage.load_json(e / "tri3/step.json")["fingerprint"] for e in (exp, alone))
    assert len(set(stamps)) == 1
    assert not (exp / ".cluster").exists()
