"""Lending a stage the workers of `--scheduler`, or those that `[cluster]` starts."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hybrid import parallel
from hybrid.errors import needing_extra
from hybrid.settings import ClusterOptions

PRIVATE, LOGS = ".cluster", "worker-logs"


def _connect(
    stack: ExitStack, root: Path, scheduler: str | None, options: ClusterOptions
) -> parallel.Cluster:
    with needing_extra("a cluster", "cluster"):
        from hybrid.cluster.client import DaskCluster, connected
        from hybrid.cluster.parcels import private_folder

        if not scheduler:
            from hybrid.cluster.jobs import submitted_jobs

    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # What matters is raised.
    folder, logs = stack.enter_context(private_folder(root / PRIVATE)), root.absolute() / LOGS
    if scheduler:
        client, hint = connected(scheduler), f"start some for {scheduler}"
    else:
        client, hint = submitted_jobs(options, folder, logs), f"see the queue and {logs}"
    return DaskCluster(stack.enter_context(client), folder, options.wait_minutes, hint)


@contextmanager
def with_workers(root: Path, scheduler: str | None, options: ClusterOptions) -> Iterator[None]:
    shutil.rmtree(root / PRIVATE, ignore_errors=True)  # with the key of a run that was killed
    with ExitStack() as stack:
        if scheduler or options.system:
            stack.enter_context(
                parallel.using_cluster(lambda: _connect(stack, root, scheduler, options))
            )
        yield
