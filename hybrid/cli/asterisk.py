"""The command that Asterisk starts for a call."""

from argparse import Namespace

from hybrid.agi import RATE, Channel

ALLOWED = ["contacts", "extensions"]
"""A caller who could say any number could call it at the owner's cost."""
FIELDS = "NUMBER", "EXTENSION", "CONTACT", "CONFIDENCE", "TEXT", "STATUS"


def eagi(arguments: Namespace) -> None:
    channel = Channel()

    def tell(*values: str) -> None:
        channel.set(**{f"HYBRID_{name}": v for name, v in zip(FIELDS, values, strict=True)})

    tell("", "", "", "0", "", "error")  # Should this attempt fail, nothing is left of the last.
    from hybrid.cli.dialing import dialer_of
    from hybrid.streaming import PATIENCE

    arguments.allow = arguments.allow or ALLOWED
    stream = dialer_of(arguments).stream(RATE, arguments.patience or PATIENCE)
    call = next(stream.results(channel.audio()))
    # A comma would end the argument of a dialplan's application.
    number, _, extension = (call.number or "").partition(",")
    tell(number, extension, call.contact or "", f"{call.confidence:.2f}", call.text, call.status)
