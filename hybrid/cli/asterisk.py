"""The command that Asterisk starts for a call."""

import os
from argparse import Namespace
from typing import TYPE_CHECKING

from hybrid.agi import RATE, Channel

if TYPE_CHECKING:
    from hybrid.dialing.decision import Call

ALLOWED = ["contacts", "extensions"]
"""A caller who could say any number could call it at the owner's cost."""
FIELDS = "NUMBER", "EXTENSION", "CONTACT", "CONFIDENCE", "TEXT", "STATUS"


def _use_own_home() -> None:
    """`asterisk -U` keeps root's HOME, where no kernel can be cached. Without the variable,
    Python looks up the user's own."""
    if not os.access(os.environ.get("HOME", ""), os.W_OK):
        os.environ.pop("HOME", None)


def _hear(channel: Channel, arguments: Namespace) -> "Call":
    from hybrid.cli.dialing import dialer_of
    from hybrid.streaming import PATIENCE

    arguments.allow = arguments.allow or ALLOWED
    stream = dialer_of(arguments).stream(RATE, arguments.patience or PATIENCE)
    return next(stream.results(channel.audio()))


def eagi(arguments: Namespace) -> None:
    channel = Channel()

    def tell(*values: str) -> None:
        channel.set(**{f"HYBRID_{name}": v for name, v in zip(FIELDS, values, strict=True)})

    tell("", "", "", "0", "", "error")  # Should this attempt fail, nothing is left of the last.
    _use_own_home()
    try:
        call = _hear(channel, arguments)
    except Exception as error:
        channel.log(f"error: {error}")
        raise
    # A comma would end the argument of a dialplan's application.
    number, _, extension = (call.number or "").partition(",")
    tell(number, extension, call.contact or "", f"{call.confidence:.2f}", call.text, call.status)
