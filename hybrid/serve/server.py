"""The routes, and the server's start and end."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from hybrid.errors import HybridError
from hybrid.serve.access import Access
from hybrid.serve.calls import LiveCall
from hybrid.serve.limits import STATUSES, Refusal
from hybrid.serve.office import Office
from hybrid.serve.options import Options
from hybrid.serve.replies import Message, encoded, error_message
from hybrid.serve.services import Service
from hybrid.serve.uploads import take_upload
from hybrid.streaming import PATIENCE

OWN_PATHS = "books", "dial", "health", "metrics", "page"
PAGE = Path(__file__).with_name("page")
MEDIA = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
REQUEST_SECONDS = 10
"""For a connection to send a request's headers."""
BACKLOG = 1024


def _json(message: Message, status: int = 200) -> web.Response:
    return web.Response(
        text=encoded(message) + "\n", status=status, content_type="application/json"
    )


class Server:
    def __init__(
        self, office: Office, access: Access, patience: float = PATIENCE, channel: int | None = None
    ) -> None:
        """`patience` is for URLs that set none, and `channel` is that of uploaded files."""
        self._office, self._access, self._channel = office, access, channel
        self._defaults = Options(patience=patience)
        self._page = {file.name: file.read_bytes() for file in PAGE.iterdir()}

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            self._access.check_site(request)
            response = await handler(request)
        except web.HTTPException as error:
            response = _json(error_message(RuntimeError(error.reason)), error.status)
        except ConnectionError:
            raise
        except Exception as error:
            refusal = self._office.refusal(error)
            message = error_message(refusal or RuntimeError("the server failed"))
            response = _json(message, STATUSES[refusal.reason] if refusal else 500)
        if not response.prepared:
            response.headers.update(HEADERS)
        return response

    def _asked_for(self, request: web.Request) -> tuple[Service, Options]:
        self._access.check_token(request)
        service = self._office.service(request.match_info.get("name", ""))
        options = self._defaults.with_url(request.query)
        if options.gives_number and not service.source.dials:
            raise Refusal("invalid", "this path gives only words; drop text=number")
        return service, options

    async def _call(self, request: web.Request) -> web.StreamResponse:
        if "Upgrade" not in request.headers and request.path == "/":
            return await self._file(request)
        service, options = self._asked_for(request)
        if not web.WebSocketResponse(protocols=["ws"], compress=False).can_prepare(request):
            raise Refusal("invalid", "this path takes a WebSocket; the page is at /")
        with self._office.admitted(service):
            return await LiveCall(self._office, service, options).take(request)

    async def _dial(self, request: web.Request) -> web.Response:
        service, options = self._asked_for(request)
        with self._office.admitted(service):
            return _json(await take_upload(request, self._office, service, options, self._channel))

    async def _file(self, request: web.Request) -> web.Response:
        """The page is the same for everyone, and asks for the token itself."""
        if (name := request.match_info.get("file", "index.html")) not in self._page:
            raise web.HTTPNotFound
        media = MEDIA[Path(name).suffix]
        return web.Response(body=self._page[name], content_type=media, charset="utf-8")

    async def _books(self, request: web.Request) -> web.Response:
        self._access.check_token(request)
        return _json({"paths": [f"/{name}" for name in self._office.services]})

    async def _health(self, request: web.Request) -> web.Response:
        if self._office.is_closing:
            return _json({"status": "stopping"}, 503)
        return _json({"status": "ok"})

    async def _metrics(self, request: web.Request) -> web.Response:
        self._access.check_token(request)
        self._office.measure()
        body = generate_latest(self._office.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    def _runner(self) -> web.AppRunner:
        app = web.Application(middlewares=[self._guard])
        app.add_routes(
            [
                web.get("/books", self._books),
                web.get("/health", self._health),
                web.get("/metrics", self._metrics),
                web.get("/page/{file}", self._file),
                web.post("/dial", self._dial),
                web.post("/dial/{name}", self._dial),
                web.get("/", self._call),
                web.get(r"/{name:(?!dial$)[\w-]+}{slash:/?}", self._call),
            ]
        )
        return web.AppRunner(
            app,
            access_log=None,  # A URL can hold the token.
            auto_decompress=False,
            keepalive_timeout=REQUEST_SECONDS,
            shutdown_timeout=0.1,
        )

    @asynccontextmanager
    async def listening(self, port: int) -> AsyncIterator[int]:
        """Gives the port, which the system picks if it is 0. Leaving cuts off any call."""
        runner, address = self._runner(), self._access.address
        await runner.setup()
        self._site = web.TCPSite(runner, address, port, backlog=BACKLOG)
        watcher = asyncio.create_task(self._office.watch())
        with self._office.log.muffling_libraries():
            try:
                try:
                    await self._site.start()
                except OSError as error:
                    why = os.strerror(n) if (n := error.errno or 0) > 0 else error.strerror
                    hint = "choose another --port or --host"
                    raise HybridError(f"cannot listen on {address}:{port}: {why}; {hint}") from None
                yield runner.addresses[0][1]
            finally:
                watcher.cancel()
                await runner.cleanup()

    async def drain(self) -> None:
        """Frees the port at once, for a successor, and returns when the last call has ended."""
        self._office.is_closing = True
        await self._site.stop()
        self._office.log.write(f"stopping after {self._office.active} call(s)")
        while self._office.active:
            await asyncio.sleep(0.05)
