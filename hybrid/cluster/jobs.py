"""Starting workers as jobs of Slurm or SGE.

Dask runs whatever it is sent. So each end of every connection must show a key that is made for
these jobs alone, and nothing else listens.
"""

import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from dask_jobqueue.sge import SGEJob
from dask_jobqueue.slurm import SLURMJob
from distributed import Client, Security, SpecCluster

from hybrid.cluster.nodes import Scheduler, Worker
from hybrid.errors import HybridError
from hybrid.settings import ClusterOptions

ONE_THREAD_EACH = "export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1"


def _key_arguments(security: Security, folder: Path) -> list[str]:
    certificate, key = folder / ".certificate", folder / ".key"
    for path, contents in (certificate, security.tls_ca_file), (key, security.tls_worker_key):
        path.touch(0o600)
        path.write_text(contents)
    return [f"--tls-ca-file={certificate}", f"--tls-cert={certificate}", f"--tls-key={key}"]


def _job(options: ClusterOptions, address: str, keys: list[str], log: Path) -> Any:
    """dask-jobqueue quotes nothing, so no path is left to it."""
    # Dask would count the mapped files as memory, and pause for good.
    arguments = [f"--worker-class={Worker.__module__}.Worker", "--no-dashboard", "--memory-limit=0"]
    minutes, account = round(60 * options.hours), options.account or None
    common = {
        "name": log.stem,
        "job_name": "hybrid",
        "cores": options.cores,
        "processes": 1,
        "nanny": False,
        "memory": f"{options.gigabytes}GiB",
        "queue": options.queue or None,
        "walltime": f"{minutes // 60:02}:{minutes % 60:02}:00",
        "protocol": "tls",
        "interface": options.interface or None,
        "python": shlex.quote(sys.executable),
        "worker_extra_args": list(map(shlex.quote, arguments + keys)),
        "job_script_prologue": [f"exec >{shlex.quote(str(log))} 2>&1", ONE_THREAD_EACH],
    }
    directives = ["-o /dev/null", *options.directives]
    if options.system == "slurm":
        return SLURMJob(address, account=account, job_extra_directives=directives, **common)
    # Unless told, SGE allots one core, and may ignore the script's first line.
    slots = [f"-pe {options.environment} {options.cores}"] * (options.cores > 1)
    directives = [*slots, "-S /bin/bash", *directives]
    return SGEJob(address, project=account, job_extra_directives=directives, **common)


@contextmanager
def _unwinding_if_terminated() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _cancel(cluster: SpecCluster, job: Any) -> None:
    with suppress(OSError):  # A worker ends anyway once its scheduler has.
        cluster.sync(job.close)


@contextmanager
def submitted_jobs(options: ClusterOptions, private: Path, logs: Path) -> Iterator[Client]:
    """A scheduler in this process, and its workers, which may still be in the queue."""
    security = Security.temporary()
    keys = _key_arguments(security, private)
    own = {"protocol": "tls", "port": 0, "security": security, "dashboard": False}
    scheduler = {"cls": Scheduler, "options": own | {"interface": options.interface or None}}
    logs.mkdir(exist_ok=True)
    with _unwinding_if_terminated(), ExitStack() as stack:
        cluster = stack.enter_context(SpecCluster(scheduler=scheduler, security=security))
        for number in range(1, options.jobs + 1):
            job = _job(options, cluster.scheduler_address, keys, logs / f"worker{number}.log")
            stack.callback(_cancel, cluster, job)
            try:
                cluster.sync(job.start)
            except (OSError, RuntimeError, ValueError) as error:
                reason = str(error).rpartition("stderr:")[2].strip()
                raise HybridError(f"{job.submit_command} started no worker: {reason}") from None
        yield stack.enter_context(Client(cluster, set_as_default=False))
