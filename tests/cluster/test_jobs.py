"""Stand-ins for Slurm and SGE, which run each job on this machine."""

import os
import socket
import stat

import psutil
import pytest

from hybrid import parallel
from hybrid.errors import HybridError
from hybrid.recipe.cluster import with_workers
from hybrid.recipe.config import corpus_config, read_config
from hybrid.settings import ClusterOptions
from tests.support import write

pytest.importorskip("dask_jobqueue")

LOOPBACK = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
SUBMIT = 'cp "$1" "$JOB"; bash "$JOB" >/dev/null 2>&1 & echo "Your job $! is submitted"'


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("JOB", str(tmp_path / "job.sh"))

    def install(**programs):
        for name, line in programs.items():
            write(tmp_path / "bin" / name, f"#!/bin/sh\n{line}\n").chmod(0o755)

    return install


def listening(pid):
    return [c.laddr for c in psutil.Process(pid).net_connections() if c.status == "LISTEN"]


@pytest.mark.parametrize(
    ("system", "wanted"),
    [("slurm", ["#SBATCH --cpus-per-task=2", "#SBATCH -t 01:30:00"]), ("sge", ["#$ -pe smp 2"])],
)
def test_jobs_work_within_their_cores_and_only_for_those_with_the_key(
    system, wanted, install, tmp_path
):
    from distributed import Client, Security, get_worker

    cancel = 'echo "$1" >"$JOB.cancelled"'
    install(sbatch=SUBMIT, qsub=SUBMIT, scancel=cancel, qdel=cancel)
    (root := tmp_path / "it's $HOME; ñ").mkdir()
    options = ClusterOptions(system, 1, 2, hours=1.5, interface=LOOPBACK, wait_minutes=1)

    def describe(_):
        worker, blas = get_worker(), os.environ["OPENBLAS_NUM_THREADS"]
        return os.getpid(), worker.address, worker.scheduler.address, worker.state.nthreads, blas

    def refuse(_):
        raise HybridError("a message for the user")

    before = listening(os.getpid())
    with with_workers(root, None, options):
        ((pid, *addresses, threads, blas),) = parallel.map_shards(describe, [0], afar=True)
        assert (threads, blas) == (2, "1")
        ports = [*listening(pid), *(set(listening(os.getpid())) - set(before))]
        assert [f"tls://{ip}:{port}" for ip, port in ports] == addresses
        with pytest.raises((OSError, RuntimeError)):
            Client(addresses[1], security=Security.temporary(), timeout=0.2)
        (key,) = root.glob(".cluster/*/.key")
        assert [stat.S_IMODE(p.stat().st_mode) for p in (key, key.parent)] == [0o600, 0o700]
        assert parallel.sum_shards(lambda n: (n, [n]), range(30)) == (435, list(range(30)))
        with pytest.raises(HybridError, match="a message for the user"):
            parallel.sum_shards(refuse, [0])

    assert set(wanted) <= set((tmp_path / "job.sh").read_text().splitlines())
    assert int((tmp_path / "job.sh.cancelled").read_text()) > 0
    assert [path.name for path in root.iterdir()] == ["worker-logs"]


@pytest.mark.parametrize(
    ("sbatch", "message"),
    [
        ("echo 'invalid partition' >&2; exit 1", "sbatch started no worker: invalid partition"),
        ("echo 7", "no worker for 0.001 min; see the queue"),
    ],
)
def test_jobs_that_never_start_are_explained(sbatch, message, install, tmp_path, monkeypatch):
    monkeypatch.setattr("hybrid.cluster.client.POLL_SECONDS", 0.05)
    install(sbatch=sbatch, scancel="true")
    options = ClusterOptions("slurm", 2, interface=LOOPBACK, wait_minutes=0.001)
    with pytest.raises(HybridError, match=message), with_workers(tmp_path, None, options):
        parallel.sum_shards(abs, [0])
    assert not (tmp_path / ".cluster").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('cluster = { system = "sge", queue = "a\\nreboot" }', "must be a name"),
        ('cluster = { system = "sge", directives = ["-V\\nreboot"] }', "one line"),
        ("cluster.jobs = 3", '"cluster.system" must be given'),
        ('experiment.sweep.cluster.system = ["sge"]', "cannot be swept"),
    ],
)
def test_no_setting_slips_a_command_into_a_job(line, message, tmp_path):
    with pytest.raises(HybridError, match=rf"c\.toml:1: .*{message}"):
        read_config([write(tmp_path / "c.toml", line)])


def test_a_corpus_cannot_start_jobs(tmp_path):
    write(tmp_path / "recipe.toml", 'seed = 1\n[cluster]\nsystem = "slurm"')
    with pytest.raises(HybridError, match=r"recipe\.toml:2: a corpus may not start jobs"):
        corpus_config(tmp_path, [], {})
