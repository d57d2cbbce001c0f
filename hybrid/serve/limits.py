"""What one client may ask of the server, and how it is told no."""

from dataclasses import dataclass, field
from typing import Literal

from hybrid.errors import HybridError
from hybrid.parallel import jobs
from hybrid.textfile import MEGABYTE

CALLS_PER_WORKER = 60
"""About what one core keeps up with."""
MOST_CALLS = 300
"""By default, however many cores there are: each worker takes memory."""

Reason = Literal["invalid", "token", "origin", "host", "unknown", "idle", "long", "large", "busy"]
STATUSES: dict[Reason, int] = {
    "invalid": 400,
    "token": 401,
    "origin": 403,
    "host": 403,
    "unknown": 404,
    "idle": 408,
    "long": 408,
    "large": 413,
    "busy": 503,
}


class Refusal(HybridError):
    """The message is for the client. Logs and metrics get the reason alone."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True)
class Limits:
    calls: int = field(default_factory=lambda: min(CALLS_PER_WORKER * jobs(), MOST_CALLS))
    """At once, uploads included. Beyond what the cores can hear, every call is late."""
    seconds: float = 600
    """Of one call, by the clock and by its audio."""
    idle_seconds: float = 60
    """Without a message. Asterisk sends none between one prompt and the next."""
    message_bytes: int = MEGABYTE
    upload_bytes: int = 25 * MEGABYTE
    phrases: int = 1000
    phrase_characters: int = 20_000
    """Of a whole list."""
