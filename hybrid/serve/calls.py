"""A call on a WebSocket, in Vosk's protocol."""

import asyncio
import json
import time
from contextlib import suppress
from functools import partial
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web

from hybrid.serve.limits import Refusal
from hybrid.serve.office import Office
from hybrid.serve.options import Options
from hybrid.serve.replies import encoded, error_message
from hybrid.serve.services import Service
from hybrid.serve.session import Session
from hybrid.serve.workers import Pace

SLICE_SECONDS = 0.25
"""A longer message is heard in several turns, with other calls' in between."""
MOST_CONFIGS, PING_SECONDS = 100, 0.005
"""No worker sees these messages, so without a limit or a pause a flood would hold the loop."""
CLOSING_SECONDS = 2
LEEWAY = 4
"""A message up to this many times too large is read, so that the client gets to see why not."""


def _command(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        command = json.loads(text)
        if isinstance(command, dict) and command.keys() & {"config", "eof", "reset"}:
            return command
    raise Refusal("invalid", "a text message must be JSON with config, eof or reset")


class LiveCall:
    def __init__(self, office: Office, service: Service, options: Options) -> None:
        self._office, self._service, self._options = office, service, options
        self._listener, self._worker = service.listener, office.worker_for(self)
        self._session: Session | None = None
        self._pace, self._seconds, self._configs = Pace(), 0.0, 0
        # Asterisk refuses any extension, and can stall on a ping.
        self._socket = web.WebSocketResponse(
            protocols=["ws"],
            compress=False,
            heartbeat=None,
            autoping=False,
            max_msg_size=LEEWAY * office.limits.message_bytes,
        )

    async def take(self, request: web.Request) -> web.StreamResponse:
        await self._socket.prepare(request)
        last, code = None, WSCloseCode.OK
        try:
            await self._converse()
        except ConnectionError:
            pass  # Asterisk hangs up without waiting for its answer.
        except Exception as error:
            refusal = self._office.refusal(error)
            last = refusal or RuntimeError("the server failed")
            code = WSCloseCode.POLICY_VIOLATION if refusal else WSCloseCode.INTERNAL_ERROR
        with suppress(ConnectionError, TimeoutError):
            async with asyncio.timeout(CLOSING_SECONDS):
                if last:
                    await self._socket.send_str(encoded(error_message(last)))
                await self._socket.close(code=code)
        if request.transport and request.transport.get_write_buffer_size():
            request.transport.abort()  # It would stay open until the client had read it all.
        return self._socket

    def _too_long(self) -> Refusal:
        return Refusal("long", f"a call may last {self._office.limits.seconds:g} s")

    async def _converse(self) -> None:
        """The alarm also ends a call whose client has stopped reading."""
        limits, clock = self._office.limits, asyncio.get_running_loop().time
        end, goes_on = clock() + limits.seconds, True
        try:
            async with asyncio.timeout_at(min(end, clock() + limits.idle_seconds)) as alarm:
                while goes_on:
                    kind, data, _ = await self._socket.receive()
                    if kind not in (WSMsgType.PING, WSMsgType.PONG):
                        alarm.reschedule(min(end, clock() + limits.idle_seconds))
                    goes_on = await self._handle(kind, data)
        except TimeoutError:
            if alarm.when() == end:
                raise self._too_long() from None
            raise Refusal("idle", f"the call stood still for {limits.idle_seconds:g} s") from None

    async def _handle(self, kind: WSMsgType, data: Any) -> bool:
        """Whether the call goes on."""
        most = self._office.limits.message_bytes
        if kind in (WSMsgType.BINARY, WSMsgType.TEXT) and len(data) > most:
            raise Refusal("large", f"a message may have {most} bytes; send smaller pieces")
        if kind is WSMsgType.BINARY:
            await self._hear(data)
            return True
        if kind is WSMsgType.TEXT:
            return await self._obey(_command(data))
        if kind is WSMsgType.ERROR:  # aiohttp has closed the socket, with the code that says why.
            raise Refusal("invalid", "the message is malformed, or far too large")
        if kind not in (WSMsgType.PING, WSMsgType.PONG):
            return False
        if kind is WSMsgType.PING:
            await self._socket.pong(data)
        await asyncio.sleep(PING_SECONDS)
        return True

    def _configure(self, config: Any) -> None:
        old, new = self._options, self._options.configured(config, self._office.limits)
        if self._session and (old.rate, old.phrases) != (new.rate, new.phrases):
            raise Refusal("invalid", "sample_rate and phrase_list must come before any audio")
        self._options, self._configs = new, self._configs + 1
        if self._configs > MOST_CONFIGS:
            raise Refusal("large", f"a call may send config {MOST_CONFIGS} times")

    async def _obey(self, command: dict[str, Any]) -> bool:
        if "config" in command:
            self._configure(command["config"])
            return True
        finish = partial((self._session or await self._start()).finish, self._options)
        await self._socket.send_str(await self._worker.run(self._pace.due(0.2), finish))
        return "eof" not in command

    async def _start(self) -> Session:
        office, options, listener = self._office, self._options, self._listener
        if options.phrases:
            listener = await office.phrase_lists.recognizer(options.phrases)
        conclude = partial(office.conclude, self._service, options)
        start = partial(Session, self._worker.host, listener, options, conclude)
        self._session = await self._worker.run(self._pace.due(0), start)
        return self._session

    async def _hear(self, pcm: bytes) -> None:
        began, office, per_second = time.monotonic(), self._office, 2 * self._options.rate
        self._seconds += len(pcm) / per_second
        if self._seconds > office.limits.seconds:
            raise self._too_long()
        session, size = self._session or await self._start(), int(SLICE_SECONDS * per_second)
        *slices, last = [pcm[at : at + size] for at in range(0, len(pcm), size)] or [b""]
        for piece in slices:
            await self._worker.run(self._pace.due(SLICE_SECONDS), partial(session.feed, piece))
        answer = partial(session.answer, last, self._options)
        reply = await self._worker.run(self._pace.due(len(last) / per_second), answer)
        office.metrics.reply_seconds.observe(time.monotonic() - began)
        await self._socket.send_str(reply)
