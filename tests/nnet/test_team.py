import subprocess
import sys

import numpy as np
import pytest

from hybrid import storage
from tests.nnet.teamwork import outcomes
from tests.support import ROOT

pytest.importorskip("cloudpickle")


def test_two_processes_train_as_one_does_with_every_loss_and_resume_exactly(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    local = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*torchrun, *local, "-m", "tests.nnet.teamwork", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr

    team = storage.load_arrays(tmp_path / "team.npz")
    for name, expected in (alone := dict(outcomes())).items():
        assert np.linalg.norm(team[name] - expected) < 2e-3 * np.linalg.norm(expected), name
        assert np.array_equal(team[name], team[name.replace("resumed", "whole")]), name
    # Rounding differs, which shows that the batches really were shared.
    assert not any(np.array_equal(team[name], alone[name]) for name in alone if "whole" in name)
    assert [path.name for path in tmp_path.iterdir()] == ["team.npz"]
