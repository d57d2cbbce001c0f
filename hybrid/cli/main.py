"""The `hybrid` command: its arguments, and how it ends. Commands import what they need."""

import argparse
import atexit
import gc
import io
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from hybrid.cli import kaldi, lm
from hybrid.console import say
from hybrid.errors import HybridError

CORPUS = "a folder of recordings, Kaldi data directories, a spreadsheet or a published corpus"
MODEL = "a model folder such as exp/cnn, or es for the shipped Spanish model"


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def _absolute(text: str) -> str:
    return str(Path(text).absolute())


def _column(text: str) -> tuple[str, str]:
    role, equals, heading = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected a role and a heading such as text={text}")
    return role.strip(), heading.strip()


def _setting(name: str, metavar: str, summary: str, **more: Any) -> dict[str, Any]:
    """A flag that overrides the setting `name`."""
    return {"dest": name, "metavar": metavar, "help": summary, **more}


def _switch(name: str, summary: str, value: bool = True) -> dict[str, Any]:
    return {"dest": name, "help": summary, "action": "store_const", "const": value}


def _add_corpus_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", type=Path, metavar="FILE", action="append", default=[], help="TOML; may repeat")
    add("--language", **_setting("corpus.language", "CODE", "such as es or en: reads numerals"))
    add("--channel", **_setting("corpus.channel", "N", "of each recording, from 1", type=_positive))
    columns = "audio, text, speaker, set, id, start or end; may repeat"
    add(
        "--column",
        **_setting("corpus.columns", "ROLE=HEADING", columns, type=_column, action="append"),
    )
    add("--no-normalise", **_switch("corpus.normalise", "take transcripts as typed", value=False))
    add("--run-commands", action="store_true", help="run those of wav.scp, if you trust them")


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"expected a port from 0 to 65535, not {text!r}")
    return int(text)


def _add_server_flags(parser: argparse.ArgumentParser) -> None:
    add, several = parser.add_argument, dict[str, Any](action="append", default=[])
    add("--port", type=_port, default=2700, metavar="N", help="default: 2700; 0 is any free one")
    add("--host", default="127.0.0.1", metavar="ADDRESS", help="any but loopback needs a token")
    add("--token-file", type=Path, metavar="FILE", help="or set HYBRID_TOKEN")
    add("--allow-host", metavar="NAME", help="a name that clients use for this machine", **several)
    add("--allow-origin", metavar="URL", help="another site whose pages may call", **several)
    add("--book", metavar="NAME=FILE", help="contacts to dial at /NAME; may repeat", **several)
    add("--jsgf", metavar="NAME=FILE", help="a grammar to hear at /NAME; may repeat", **several)
    add("--transcribe", action="store_true", help="give only words at /, with any streaming model")
    add("--record", type=Path, metavar="DIR", help="keep the calls, for `hybrid evaluate`")
    add("--log-private", action="store_true", help="let the log hold words, names and numbers")
    add("--max-calls", **_setting("calls", "N", "at once (default: 300)", type=_positive))
    add("--max-seconds", **_setting("seconds", "S", "of a call (default: 600)", type=_positive))
    add("--idle-seconds", type=_positive, metavar="S", help="without a message (default: 60)")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "hybrid", description="GMM-HMM and DNN-HMM speech recognition, and Spanish voice dialing."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, module: str, summary: str, *shared: argparse.ArgumentParser
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, parents=shared)
        added.set_defaults(module=module, function=name.replace("-", "_"))
        return added

    jobs = argparse.ArgumentParser(add_help=False)
    jobs.add_argument("--jobs", type=_positive, metavar="N", help="threads (default: all cores)")
    speech = argparse.ArgumentParser(add_help=False, parents=[jobs])
    _add_corpus_flags(speech)
    reading = argparse.ArgumentParser(add_help=False, parents=[speech])
    add = reading.add_argument
    add("--lexicon", **_setting("corpus.lexicon", "PATH", "a file or dict/ folder", type=_absolute))
    recipe = argparse.ArgumentParser(add_help=False, parents=[reading])
    add = recipe.add_argument
    add("--corpus", type=Path, metavar="PATH", help=CORPUS)
    add("--lm", **_setting("corpus.lm", "FILE", "an ARPA language model", type=_absolute))
    add(
        "--alignments",
        **_setting("corpus.alignments", "DIR", "Kaldi's, to start from", type=_absolute),
    )
    add("--cer", **_switch("report.cer", "give character error rates too"))
    add("--per", **_switch("report.per", "give phone error rates too"))
    add("--private", **_switch("report.private", "keep audio, text and names out of the report"))
    add(
        "--exp", type=Path, metavar="DIR", default=Path("exp"), help="for the output (default: exp)"
    )
    add("--init", metavar="MODEL", help="fine-tune this network (es is the shipped one) instead")
    add("--stage", metavar="NAME", help="start here, on what earlier stages left")
    add("--stop-stage", metavar="NAME", help="stop after this stage")
    add("--scheduler", metavar="ADDRESS", help="of a Dask cluster that shares your files")

    command("run", "recipe", "train, decode and compare the systems on a corpus", recipe)
    command("stages", "recipe", "list the stages that `run` would take, with their scripts", recipe)
    command("stage", "recipe", "run one stage", recipe).add_argument("name")
    command("results", "recipe", "print the table of error rates, and write the report", recipe)
    add = command("validate", "corpus", "list what is wrong with a corpus", reading).add_argument
    add("corpus", type=Path, help=CORPUS)
    add("--lm", **_setting("corpus.lm", "FILE", "an ARPA language model", type=_absolute))
    add = command("align", "corpus", "find the times of words and phones", reading).add_argument
    add("model", help=MODEL)
    add("corpus", type=Path, help=CORPUS)
    add("out", type=Path, help="a folder for TextGrid, CTM and JSON files")

    audio = argparse.ArgumentParser(add_help=False, parents=[jobs])
    audio.add_argument(
        "--channel", type=_positive, metavar="N", help="from 1 (default: the mean of all)"
    )
    names = argparse.ArgumentParser(add_help=False)
    names.add_argument(
        "--pronunciations", type=Path, metavar="FILE", help="lines of: Xóchitl = sóchil"
    )
    dialer = argparse.ArgumentParser(add_help=False, parents=[audio, names])
    add = dialer.add_argument
    add("--contacts", type=Path, metavar="FILE", help="vCard or CSV")
    add("--region", metavar="CODE", help="such as MX: dial only numbers that are possible there")
    add(
        "--allow",
        action="append",
        metavar="WHAT",
        help="contacts, extensions, numbers, or a pattern such as 55XXXXXXXX; may repeat",
    )
    add("--threshold", type=float, metavar="P", help="the least confidence that is dialled")
    add("--grammar", type=Path, metavar="FILE", help="JSGF, in place of the usual ways to ask")
    add("--model", metavar="DIR", help="a Spanish model folder (default: the one shipped)")

    live = argparse.ArgumentParser(add_help=False, parents=[dialer])
    live.add_argument("--patience", type=_positive, metavar="S", help="seconds to wait for speech")
    add = command("dial", "dialing", "turn a spoken request into a phone number", live).add_argument
    add("audio", type=Path, nargs="*", help="files, or - for live audio on standard input")
    add("--mic", action="store_true", help="listen to the microphone for one request")
    add("--rate", type=_positive, metavar="HZ", help="of bare 16-bit samples on standard input")
    add("--json", action="store_true", help="a line of JSON for each call")
    command("eagi", "asterisk", "hear a call for Asterisk, and set channel variables", live)
    _add_server_flags(command("serve", "serving", "take live calls, as a Vosk server does", live))
    add = command("evaluate", "dialing", "try the dialer on your own calls", dialer).add_argument
    add("calls", type=Path, help="CSV of audio files and the numbers intended")
    add = command("contacts", "contacts", "show how a file of contacts is read", names).add_argument
    add("file", type=Path)
    add("--json", action="store_true")

    add = command("transcribe", "transcribing", "recognise audio files", audio).add_argument
    add("model", help=MODEL)
    add("audio", type=Path, nargs="+")
    add("--grammar", type=Path, metavar="FILE", help="JSGF, in place of the language model")
    own = "ARPA, in place of the language model; for a transducer, or a neural model's folder"
    add("--lm", type=Path, metavar="FILE", help=own)
    rescore = "an ARPA file or a neural model's folder, to rescore with; may repeat"
    add("--rescore", type=Path, metavar="PATH", action="append", default=[], help=rescore)
    searches = "greedy is for CTC and the transducer, and length-synchronous for the transducer"
    add("--search", choices=["beam", "greedy", "length-synchronous"], default="beam", help=searches)
    beam = "in a transducer's beam (default: 8, or 128 with a grammar)"
    add("--hypotheses", type=_positive, metavar="N", help=beam)
    add("--speaker", type=Path, metavar="FILE", help="what `hybrid adapt` learnt of the voice")
    add("--format", choices=["text", "json", "ctm", "srt"], default="text")
    add("--nbest", type=_positive, metavar="N", help="the N likeliest texts, as text or json")
    add("--lattices", type=Path, metavar="FILE", help="a new file, for Kaldi text lattices")
    add("--detector", choices=["network", "energy"], default="network", help="of speech")
    add = command("adapt", "tools", "learn a voice, without transcripts", audio).add_argument
    add("model", help="the folder of a highway network")
    add("audio", type=Path, nargs="+")
    add("--out", type=Path, default=Path("speaker.npz"), metavar="FILE", help="or speaker.npz")
    add("--grammar", type=Path, metavar="FILE", help="JSGF, in place of the language model")
    add("--config", type=Path, metavar="FILE", action="append", default=[], help="TOML; may repeat")
    add = command("score", "scoring", "error rates, as sclite counts them").add_argument
    add("reference", type=Path, help="Kaldi text, trn or STM")
    add("hypothesis", type=Path, help="Kaldi text, trn or CTM")
    add("--cer", action="store_true", help="character error rate too")
    add("--per", action="store_true", help="phone error rate too, by the --lexicon")
    add("--lexicon", type=Path, metavar="FILE")
    command("g2p", "tools", "pronounce Spanish words and names", names).add_argument(
        "word", nargs="+"
    )
    lm.add_commands(command("lm", "lm", "train, prune, mix and measure language models"), jobs)
    kaldi.add_commands(command, speech, _positive)
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Shards already fill the cores, and threads within them would only compete.
    os.environ.update(OPENBLAS_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")
    # Libraries make many objects that last. Searching those for garbage slows each start and exit.
    gc.set_threshold(700, 10, 1000)
    atexit.register(gc.freeze)
    if getattr(arguments, "jobs", None):
        import_module("hybrid.parallel").set_jobs(arguments.jobs)
    try:
        getattr(import_module(f"hybrid.cli.{arguments.module}"), arguments.function)(arguments)
    except HybridError as error:
        sys.exit("\n".join(f"error: {message}" for message in error.args))
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
    except KeyboardInterrupt:
        say("interrupted")
        sys.exit(130)
