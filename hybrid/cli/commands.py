"""Every command: its arguments, and the module that has a function of its name."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

from hybrid.cli import flags, lm
from hybrid.cli.flags import CORPUS, SEVERAL, Add, positive

MODEL = "a model folder such as exp/cnn, or es for the shipped Spanish model"

Command = Callable[..., ArgumentParser]
"""Adds one, from its name, its module, its summary and its groups of flags."""


def _add_training(command: Command) -> None:
    recipe, reading = flags.recipe, (flags.corpus, flags.lexicon)
    command("run", "recipe", "train, decode and compare the systems on a corpus", recipe)
    command("stages", "recipe", "list the stages that `run` would take, with their scripts", recipe)
    command("stage", "recipe", "run one stage", recipe).add_argument("name")
    command("results", "recipe", "print the table of error rates, and write the report", recipe)

    add = command("validate", "corpus", "list what is wrong with a corpus", *reading).add_argument
    add("corpus", type=Path, help=CORPUS)
    flags.corpus_lm(add)

    add = command("align", "corpus", "find the times of words and phones", *reading).add_argument
    add("model", help=MODEL)
    add("corpus", type=Path, help=CORPUS)
    add("out", type=Path, help="a folder for TextGrid, CTM and JSON files")


def _add_dialing(command: Command) -> None:
    summary = "turn a spoken request into a phone number"
    add = command("dial", "dialing", summary, flags.live).add_argument
    add("audio", type=Path, nargs="*", help="files, or - for live audio on standard input")
    add("--mic", action="store_true", help="listen to the microphone for one request")
    add("--rate", type=positive, metavar="HZ", help="of bare 16-bit samples on standard input")
    add("--json", action="store_true", help="a line of JSON for each call")

    command("eagi", "asterisk", "hear a call for Asterisk, and set channel variables", flags.live)
    command("serve", "serving", "take live calls, as a Vosk server does", flags.server)

    summary = "try the dialer on your own calls"
    add = command("evaluate", "dialing", summary, flags.dialer).add_argument
    add("calls", type=Path, help="CSV of audio files and the numbers intended")

    summary = "show how a file of contacts is read"
    add = command("contacts", "contacts", summary, flags.names).add_argument
    add("file", type=Path)
    add("--json", action="store_true")


def _add_transcribing(command: Command) -> None:
    add = command("transcribe", "transcribing", "recognise audio files", flags.audio).add_argument
    add("model", help=MODEL)
    add("audio", type=Path, nargs="+")
    flags.grammar(add)
    own = "ARPA, in place of the language model; for a transducer, or a neural model's folder"
    add("--lm", type=Path, metavar="FILE", help=own)
    rescore = "an ARPA file or a neural model's folder, to rescore with; may repeat"
    add("--rescore", type=Path, metavar="PATH", help=rescore, **SEVERAL)
    searches = "greedy is for CTC and the transducer, and length-synchronous for the transducer"
    add("--search", choices=["beam", "greedy", "length-synchronous"], default="beam", help=searches)
    beam = "in a transducer's beam (default: 8, or 128 with a grammar)"
    add("--hypotheses", type=positive, metavar="N", help=beam)
    add("--speaker", type=Path, metavar="FILE", help="what `hybrid adapt` learnt of the voice")
    add("--format", choices=["text", "json", "ctm", "srt"], default="text")
    add("--nbest", type=positive, metavar="N", help="the N likeliest texts, as text or json")
    add("--lattices", type=Path, metavar="FILE", help="a new file, for Kaldi text lattices")
    add("--detector", choices=["network", "energy"], default="network", help="of speech")

    summary = "learn a voice, without transcripts"
    add = command("adapt", "adapting", summary, flags.audio).add_argument
    add("model", help="the folder of a highway network")
    add("audio", type=Path, nargs="+")
    add("--out", type=Path, default="speaker.npz", metavar="FILE", help="or speaker.npz")
    flags.grammar(add)
    flags.config(add)


def _add_text_tools(command: Command) -> None:
    add = command("score", "scoring", "error rates, as sclite counts them").add_argument
    add("reference", type=Path, help="Kaldi text, trn or STM")
    add("hypothesis", type=Path, help="Kaldi text, trn or CTM")
    add("--cer", action="store_true", help="character error rate too")
    add("--per", action="store_true", help="phone error rate too, by the --lexicon")
    add("--lexicon", type=Path, metavar="FILE")

    summary = "pronounce Spanish words and names"
    command("g2p", "pronouncing", summary, flags.names).add_argument("word", nargs="+")

    flags.jobs((jobs := ArgumentParser(add_help=False)).add_argument)
    lm.add_commands(command("lm", "lm", "train, prune, mix and measure language models"), jobs)


def _add_kaldi(command: Command) -> None:
    add = command("import-kaldi", "kaldi", "make a model folder of a Kaldi GMM system").add_argument
    add("model", type=Path, help="the folder of final.mdl, such as exp/tri3")
    add("out", type=Path, help="a new folder")
    add("--graph", type=Path, metavar="DIR", help="with HCLG.fst (default: the model's graph*)")
    add("--mfcc-config", type=Path, metavar="FILE", help="default: the recipe's conf/mfcc.conf")
    add("--lm-weight", type=float, metavar="W", help="default: the best in Kaldi's scoring, or 12")
    add("--word-penalty", type=float, metavar="P", help="default: likewise, or 0")

    summary = "write an experiment's data, features and alignments for Kaldi"
    add = command("export-kaldi", "kaldi", summary).add_argument
    add("exp", type=Path, help="the experiment folder")
    add("out", type=Path, help="a new folder")

    summary = "recognise a corpus, speaker by speaker"
    add = command("decode", "kaldi", summary, flags.corpus).add_argument
    add("model", help="a model folder such as exp/tri3")
    add("corpus", type=Path, help="a corpus, or one Kaldi data directory")
    add("out", type=Path, help="a new folder, for Kaldi text files")
    flags.grammar(add)
    add("--features", action="store_true", help="read feats.scp rather than the audio")
    add("--nbest", type=positive, metavar="N", help="write the N likeliest sentences too")
    add("--lattices", action="store_true", help="write Kaldi text lattices too")


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "hybrid", description="GMM-HMM and DNN-HMM speech recognition, and Spanish voice dialing."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, module: str, summary: str, *groups: Callable[[Add], None]
    ) -> ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(module=module, function=name.replace("-", "_"))
        for group in groups:
            group(added.add_argument)
        return added

    for add_some in _add_training, _add_dialing, _add_transcribing, _add_text_tools, _add_kaldi:
        add_some(command)
    return parser
