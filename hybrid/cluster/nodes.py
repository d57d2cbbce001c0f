"""Dask's scheduler and worker, less the HTTP server that each opens even with no dashboard."""

from typing import Any

import distributed


class Scheduler(distributed.Scheduler):  # type: ignore[misc]
    def start_http_server(self, *_: Any, **__: Any) -> None:
        pass


class Worker(distributed.Worker):  # type: ignore[misc]
    def start_http_server(self, *_: Any, **__: Any) -> None:
        pass
