"""`POST /dial`: a whole request in an audio file."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from hybrid.audio import pcm_of, read_clip
from hybrid.dialing.dialer import LONGEST_CALL, Dialer
from hybrid.errors import HybridError
from hybrid.serve.finals import Final
from hybrid.serve.limits import Limits, Refusal
from hybrid.serve.office import Office
from hybrid.serve.options import Options
from hybrid.serve.replies import Message, final_message
from hybrid.serve.services import Service
from hybrid.serve.sources import Listener


async def _reader(request: web.Request) -> Callable[[], Awaitable[bytes]]:
    """Of the body, or of the first file in a form."""
    if request.content_type != "multipart/form-data":
        return request.content.readany
    async for part in await request.multipart():
        if isinstance(part, BodyPartReader) and part.filename is not None:
            return part.read_chunk
    raise Refusal("invalid", "the form has no file")


async def _receive(request: web.Request, file: IO[bytes], limits: Limits) -> None:
    too_large = Refusal("large", f"a file may have {limits.upload_bytes} bytes")
    if (request.content_length or 0) > limits.upload_bytes:
        raise too_large
    try:
        async with asyncio.timeout(limits.idle_seconds):
            read = await _reader(request)
            while piece := await read():
                file.write(piece)
                if file.tell() > limits.upload_bytes:
                    raise too_large
    except TimeoutError:
        raise Refusal("idle", f"a file must arrive within {limits.idle_seconds:g} s") from None
    except (ValueError, AssertionError, HttpProcessingError, web.RequestPayloadError):
        raise Refusal(
            "invalid", "the body is malformed; send the file itself as the body"
        ) from None
    file.flush()


def _recognise(listener: Listener, path: Path, channel: int | None) -> tuple[Final, bytes, int]:
    try:
        samples, rate = read_clip(path, None, channel, LONGEST_CALL)
    except HybridError as error:
        raise Refusal("invalid", str(error).replace(str(path), "the file")) from None
    pcm = pcm_of(samples)
    if isinstance(listener, Dialer):
        return listener.dial(samples, rate), pcm, rate
    return listener.transcribe(path, channel), pcm, rate


async def take_upload(
    request: web.Request, office: Office, service: Service, options: Options, channel: int | None
) -> Message:
    """Files have a thread of their own, as a long one would keep a worker from live calls."""

    def recognise(path: Path) -> Final:
        return office.conclude(service, options, *_recognise(service.listener, path, channel))

    with NamedTemporaryFile() as file:
        await _receive(request, file, office.limits)
        final = await asyncio.wrap_future(office.uploads.submit(recognise, Path(file.name)))
    return final_message(final, options)
