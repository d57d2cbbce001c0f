"""Who may use the server: a token keeps out strangers, and Host and Origin keep out web pages."""

import re
from dataclasses import dataclass, field
from hmac import compare_digest
from ipaddress import IPv4Address, IPv6Address, ip_address

from aiohttp import web

from hybrid.errors import HybridError
from hybrid.serve.limits import Refusal

_NAME = r"(\[[0-9a-f:.]+\]|[\w.-]+)"
_HOST = re.compile(rf"{_NAME}(:\d+)?")
_ORIGIN = re.compile(rf"https?://{_HOST.pattern}")
_TOKEN = re.compile(r"[\w.~-]{16,}", re.ASCII)
_MAKE_ONE = "`openssl rand -hex 16` makes one"


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name.strip("[]"))
    except ValueError:
        return None


@dataclass(frozen=True)
class Access:
    address: str = "127.0.0.1"
    """To listen on."""
    token: str | None = field(default=None, repr=False)
    hosts: tuple[str, ...] = ()
    """The names that clients know this machine by, in lower case."""
    origins: tuple[str, ...] = ()
    """The sites, other than the server's own, whose pages may call it."""

    def __post_init__(self) -> None:
        address = _address(self.address)
        is_local = address.is_loopback if address else self.address == "localhost"
        if self.token is None and not is_local:
            raise HybridError(
                f'other machines may reach "{self.address}", so it needs a token; '
                f"put one in a --token-file or in HYBRID_TOKEN ({_MAKE_ONE})"
            )
        if self.token is not None and not _TOKEN.fullmatch(self.token):
            raise HybridError(
                f"a token is 16 or more letters, digits, - or _, on one line; {_MAKE_ONE}"
            )
        for host in self.hosts:
            if not re.fullmatch(_NAME, host):
                raise HybridError(f'--allow-host takes a name such as asr.example, not "{host}"')
        for origin in self.origins:
            if not _ORIGIN.fullmatch(origin):
                raise HybridError(
                    f'--allow-origin takes a site such as https://pbx.example:8443, not "{origin}"'
                )

    def check_site(self, request: web.Request) -> None:
        """A site can point its own name at this machine, and is then its own origin here. It can
        do nothing of the kind with a bare address. Asterisk sends a Host and no Origin."""
        host = request.headers.get("Host", "").lower()
        name = parts[1] if (parts := _HOST.fullmatch(host)) else "?"
        if not (_address(name) or name in ("localhost", self.address.lower(), *self.hosts)):
            raise Refusal("host", "the server does not go by this name; add it with --allow-host")
        origin = request.headers.get("Origin")
        ours = f"http://{host}", f"https://{host}", *self.origins
        if origin is not None and origin.lower() not in ours:
            raise Refusal("origin", "pages of this site may not call; add it with --allow-origin")

    def check_token(self, request: web.Request) -> None:
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.query.get("token", "")
        if self.token and not (given.isascii() and compare_digest(given, self.token)):
            raise Refusal(
                "token", "the token is missing or wrong; send it as a Bearer token or as ?token="
            )
