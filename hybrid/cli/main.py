"""The `hybrid` command: how it starts and ends. Commands import what they need."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module

from hybrid.cli.commands import build_parser
from hybrid.console import say
from hybrid.errors import HybridError


def main() -> None:
    arguments = build_parser().parse_args()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Shards already fill the cores, and threads within them would only compete.
    os.environ.update(OPENBLAS_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")
    # Libraries make many objects that last. Searching those for garbage slows each start and exit.
    gc.set_threshold(700, 10, 1000)
    atexit.register(gc.freeze)
    if getattr(arguments, "jobs", None):
        import_module("hybrid.parallel").set_jobs(arguments.jobs)
    try:
        getattr(import_module(f"hybrid.cli.{arguments.module}"), arguments.function)(arguments)
    except HybridError as error:
        sys.exit("\n".join(f"error: {message}" for message in error.args))
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
    except KeyboardInterrupt:
        say("interrupted")
        sys.exit(130)
