"""The kinds of value that flags take, and the groups of flags that commands share."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

Add = Callable[..., object]
"""A parser's `add_argument`."""

CORPUS = "a folder of recordings, Kaldi data directories, a spreadsheet or a published corpus"
SEVERAL = dict[str, Any](action="append", default=[])


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f"expected a port from 0 to 65535, not {text!r}")
    return int(text)


def _absolute(text: str) -> str:
    return str(Path(text).absolute())


def _column(text: str) -> tuple[str, str]:
    role, equals, heading = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"expected a role and a heading such as text={text}")
    return role.strip(), heading.strip()


def _setting(name: str, metavar: str, summary: str, **more: Any) -> dict[str, Any]:
    """A flag that overrides the setting `name`."""
    return {"dest": name, "metavar": metavar, "help": summary, **more}


def _switch(name: str, summary: str, value: bool = True) -> dict[str, Any]:
    return {"dest": name, "help": summary, "action": "store_const", "const": value}


def jobs(add: Add) -> None:
    add("--jobs", type=positive, metavar="N", help="cores to use (default: all)")


def config(add: Add) -> None:
    add("--config", type=Path, metavar="FILE", help="TOML; may repeat", **SEVERAL)


def grammar(add: Add) -> None:
    add("--grammar", type=Path, metavar="FILE", help="JSGF, in place of the language model")


def corpus(add: Add) -> None:
    jobs(add)
    config(add)
    add("--language", **_setting("corpus.language", "CODE", "such as es or en: reads numerals"))
    add("--channel", **_setting("corpus.channel", "N", "of each recording, from 1", type=positive))
    roles = "audio, text, speaker, set, id, start or end; may repeat"
    columns = _setting("corpus.columns", "ROLE=HEADING", roles, type=_column, action="append")
    add("--column", **columns)
    add("--no-normalise", **_switch("corpus.normalise", "take transcripts as typed", value=False))
    add("--run-commands", action="store_true", help="run those of wav.scp, if you trust them")


def lexicon(add: Add) -> None:
    add("--lexicon", **_setting("corpus.lexicon", "PATH", "a file or dict/ folder", type=_absolute))


def corpus_lm(add: Add) -> None:
    add("--lm", **_setting("corpus.lm", "FILE", "an ARPA language model", type=_absolute))


def recipe(add: Add) -> None:
    corpus(add)
    lexicon(add)
    add("--corpus", type=Path, metavar="PATH", help=CORPUS)
    corpus_lm(add)
    alignments = _setting("corpus.alignments", "DIR", "Kaldi's, to start from", type=_absolute)
    add("--alignments", **alignments)
    add("--cer", **_switch("report.cer", "give character error rates too"))
    add("--per", **_switch("report.per", "give phone error rates too"))
    add("--private", **_switch("report.private", "keep audio, text and names out of the report"))
    add("--exp", type=Path, metavar="DIR", default="exp", help="for the output (default: exp)")
    add("--init", metavar="MODEL", help="fine-tune this network (es is the shipped one) instead")
    add("--stage", metavar="NAME", help="start here, on what earlier stages left")
    add("--stop-stage", metavar="NAME", help="stop after this stage")
    add("--scheduler", metavar="ADDRESS", help="of a Dask cluster that shares your files")


def audio(add: Add) -> None:
    jobs(add)
    add("--channel", type=positive, metavar="N", help="from 1 (default: the mean of all)")


def names(add: Add) -> None:
    add("--pronunciations", type=Path, metavar="FILE", help="lines of: Xóchitl = sóchil")


def dialer(add: Add) -> None:
    audio(add)
    names(add)
    add("--contacts", type=Path, metavar="FILE", help="vCard or CSV")
    add("--region", metavar="CODE", help="such as MX: dial only numbers that are possible there")
    allowed = "contacts, extensions, numbers, or a pattern such as 55XXXXXXXX; may repeat"
    add("--allow", action="append", metavar="WHAT", help=allowed)
    add("--threshold", type=float, metavar="P", help="the least confidence that is dialled")
    add("--grammar", type=Path, metavar="FILE", help="JSGF, in place of the usual ways to ask")
    add("--model", metavar="DIR", help="a Spanish model folder (default: the one shipped)")


def live(add: Add) -> None:
    dialer(add)
    add("--patience", type=positive, metavar="S", help="seconds to wait for speech")


def server(add: Add) -> None:
    live(add)
    add("--port", type=_port, default=2700, metavar="N", help="default: 2700; 0 is any free one")
    add("--host", default="127.0.0.1", metavar="ADDRESS", help="any but loopback needs a token")
    add("--token-file", type=Path, metavar="FILE", help="or set HYBRID_TOKEN")
    add("--allow-host", metavar="NAME", help="a name that clients use for this machine", **SEVERAL)
    add("--allow-origin", metavar="URL", help="another site whose pages may call", **SEVERAL)
    add("--book", metavar="NAME=FILE", help="contacts to dial at /NAME; may repeat", **SEVERAL)
    add("--jsgf", metavar="NAME=FILE", help="a grammar to hear at /NAME; may repeat", **SEVERAL)
    add("--transcribe", action="store_true", help="give only words at /, with any streaming model")
    add("--record", type=Path, metavar="DIR", help="keep the calls, for `hybrid evaluate`")
    add("--log-private", action="store_true", help="let the log hold words, names and numbers")
    at_once = "at once (default: 60 for each of --jobs, and 300 at most)"
    add("--max-calls", **_setting("calls", "N", at_once, type=positive))
    add("--max-seconds", **_setting("seconds", "S", "of a call (default: 600)", type=positive))
    add("--idle-seconds", type=positive, metavar="S", help="without a message (default: 60)")


def overrides(arguments: Namespace) -> dict[str, Any]:
    """The settings that flags such as `--language` stand for, nested as in a config."""
    table: dict[str, Any] = {}
    for name, value in vars(arguments).items():
        section, dot, key = name.partition(".")
        if dot and value is not None:
            table.setdefault(section, {})[key] = dict(value) if key == "columns" else value
    return table
