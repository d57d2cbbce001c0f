"""The commands that pass things to and from Kaldi, and `decode`, which does as its script does."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from hybrid.console import say


def add_commands(
    command: Callable[..., ArgumentParser], reading: ArgumentParser, positive: Callable[[str], int]
) -> None:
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
    add = command("decode", "kaldi", summary, reading).add_argument
    add("model", help="a model folder such as exp/tri3")
    add("corpus", type=Path, help="a corpus, or one Kaldi data directory")
    add("out", type=Path, help="a new folder, for Kaldi text files")
    add("--grammar", type=Path, metavar="FILE", help="JSGF, in place of the language model")
    add("--features", action="store_true", help="read feats.scp rather than the audio")
    add("--nbest", type=positive, metavar="N", help="write the N likeliest sentences too")
    add("--lattices", action="store_true", help="write Kaldi text lattices too")


def import_kaldi(arguments: Namespace) -> None:
    from hybrid.kaldi.importing import Source, import_model

    given = arguments.graph, arguments.mfcc_config, arguments.lm_weight, arguments.word_penalty
    import_model(Source(arguments.model, *given), arguments.out)
    say(f"{arguments.out}: ready for transcribe, decode and align")


def export_kaldi(arguments: Namespace) -> None:
    from hybrid.recipe.export import export_experiment

    export_experiment(arguments.exp, arguments.out)


def decode(arguments: Namespace) -> None:
    from hybrid.cli.recipe import overrides
    from hybrid.kaldi.decoding import Wanted, decode_sets
    from hybrid.kaldi.sets import heard_sets
    from hybrid.recipe.config import corpus_config
    from hybrid.recognizer import Recognizer
    from hybrid.validation.resources import make_tokeniser

    recognizer = Recognizer(arguments.model, arguments.grammar)
    model, corpus = recognizer.model, arguments.corpus
    options = corpus_config(corpus, arguments.config, overrides(arguments)).corpus
    sets = heard_sets(corpus, options, model.extractor, arguments.features, arguments.run_commands)
    # The corpus's lexicon adds nothing that the model could say, and may have other phones.
    tokeniser = make_tokeniser(None, options, model)
    wanted = Wanted(arguments.nbest, arguments.lattices)
    for file, rate in decode_sets(recognizer, sets, tokeniser, arguments.out, wanted):
        print(f"{file}: WER {rate.percent:.2f}% ({rate.errors.sum()} of {rate.words.sum()})")
