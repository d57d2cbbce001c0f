"""The error that users are meant to read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import partial


class HybridError(Exception):
    """Faults in the input, a message for each that says where it is and what to do."""

    def __str__(self) -> str:
        return "\n".join(self.args)


@contextmanager
def needing_extra(name: str, extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise HybridError(
            f"{name} needs {error.name}; install hybrid with its extra [{extra}]"
        ) from None


needing_torch = partial(needing_extra, extra="train")


def did_you_mean(wrong: str, known: Iterable[str]) -> str:
    """A suggestion to end a message with, or nothing if no known name is close."""
    close = get_close_matches(wrong, list(known), n=1)
    return f'; did you mean "{close[0]}"?' if close else ""


def some(items: Iterable[str], shown: int = 8) -> str:
    """A list short enough for a one-line message."""
    names = list(items)
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


def excerpt(words: list[str], shown: int = 6) -> str:
    return " ".join(words[:shown]) + " ..." * (len(words) > shown)
