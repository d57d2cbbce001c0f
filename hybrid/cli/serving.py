"""`hybrid serve`."""

import asyncio
import gc
import os
import re
import resource
import signal
from argparse import Namespace
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from hybrid.dialing.policy import Policy
from hybrid.errors import HybridError, some
from hybrid.model import SPANISH, Model
from hybrid.serve.access import Access
from hybrid.serve.limits import Limits
from hybrid.serve.logs import Log
from hybrid.serve.office import Office
from hybrid.serve.server import OWN_PATHS, Server
from hybrid.serve.sources import Source
from hybrid.streaming import PATIENCE
from hybrid.textfile import read_text

GARBAGE_OBJECTS = 2000
"""Between collections. A cycle of a few objects can hold the arrays of a whole call."""


def _given(arguments: Namespace, *names: str) -> dict[str, object]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _named(flag: str, text: str) -> tuple[str, Path]:
    if not (parts := re.fullmatch(r"([A-Za-z0-9][\w-]*)=(.+)", text, re.ASCII)):
        raise HybridError(
            f'{flag} takes NAME=FILE, with letters, digits, - or _ in the name, not "{text}"'
        )
    if parts[1] in OWN_PATHS:
        raise HybridError(f"{flag} {text}: choose another name than {some(OWN_PATHS)}")
    return parts[1], Path(parts[2]).expanduser()


def sources(arguments: Namespace) -> dict[str, Source]:
    model, options = arguments.model or SPANISH, _given(arguments, "region", "allow", "threshold")
    files = arguments.contacts, arguments.grammar, arguments.pronunciations
    dialer, plain = Source(model, True, *files, options), Source(model, dials=False)
    named = [
        (name, replace(source, **{role: file}))  # type: ignore[arg-type]
        for flag, role, source in (("book", "contacts", dialer), ("jsgf", "grammar", plain))
        for name, file in (_named(f"--{flag}", text) for text in getattr(arguments, flag))
    ]
    if len(found := dict(named)) < len(named):
        raise HybridError("each --book and --jsgf needs a name of its own")
    if arguments.transcribe and arguments.contacts:
        raise HybridError("--contacts and --transcribe would both serve /; use --book NAME=FILE")
    if arguments.contacts:
        return {"": dialer} | found
    if arguments.transcribe:
        return {"": replace(plain, grammar=arguments.grammar)} | found
    if not Model(model).speaks_spanish:
        return found or {"": replace(plain, grammar=arguments.grammar)}
    # Beside named books, / is served only if there is something that it could dial.
    is_idle = arguments.grammar or not Policy(None, arguments.allow).allows_numbers
    return found if found and is_idle else {"": dialer} | found


def access(arguments: Namespace) -> Access:
    file = arguments.token_file
    token = read_text(file, 1).strip() if file else os.environ.get("HYBRID_TOKEN") or None
    hosts = tuple(host.lower() for host in arguments.allow_host)
    origins = tuple(origin.lower().rstrip("/") for origin in arguments.allow_origin)
    return Access(arguments.host, token, hosts, origins)


async def _run(office: Office, rules: Access, arguments: Namespace) -> None:
    """The first signal lets calls finish, and a second cuts them off."""
    server = Server(office, rules, arguments.patience or PATIENCE, arguments.channel)
    loop, stops = asyncio.get_running_loop(), asyncio.Semaphore(0)
    loop.add_signal_handler(signal.SIGTERM, stops.release)
    loop.add_signal_handler(signal.SIGINT, stops.release)
    loop.add_signal_handler(signal.SIGHUP, office.vouch)
    async with server.listening(arguments.port) as port:
        host = f"[{rules.address}]" if ":" in rules.address else rules.address
        paths = ", ".join(f"/{name}" for name in office.services)
        office.log.write(f"listening on http://{host}:{port} for calls to {paths}")
        await stops.acquire()
        endings = asyncio.create_task(server.drain()), asyncio.create_task(stops.acquire())
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)


def serve(arguments: Namespace) -> None:
    rules, log = access(arguments), Log(arguments.log_private)
    limits = Limits(**_given(arguments, "calls", "seconds", "idle_seconds"))  # type: ignore[arg-type]
    with suppress(ValueError, OSError):  # The usual limit is only a few times that on calls.
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with closing(Office(sources(arguments), limits, log, arguments.record)) as office:
        gc.collect()
        gc.freeze()  # A collection that walked numba's objects would pause every call.
        gc.set_threshold(GARBAGE_OBJECTS, 10, 10)
        asyncio.run(_run(office, rules, arguments))
