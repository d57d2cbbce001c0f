"""The commands that pass things to and from Kaldi, and `decode`, which does as its script does."""

from argparse import Namespace

from hybrid.cli.flags import overrides
from hybrid.console import say


def import_kaldi(arguments: Namespace) -> None:
    from hybrid.kaldi.importing import Source, import_model

    given = arguments.graph, arguments.mfcc_config, arguments.lm_weight, arguments.word_penalty
    import_model(Source(arguments.model, *given), arguments.out)
    say(f"{arguments.out}: ready for transcribe, decode and align")


def export_kaldi(arguments: Namespace) -> None:
    from hybrid.recipe.export import export_experiment

    export_experiment(arguments.exp, arguments.out)


def decode(arguments: Namespace) -> None:
    from hybrid.kaldi.decoding import Wanted, decode_sets
    from hybrid.kaldi.sets import heard_sets
    from hybrid.recipe.config import corpus_config
    from hybrid.searching import CustomDecoder
    from hybrid.validation.resources import make_tokeniser

    decoder = CustomDecoder(arguments.model, arguments.grammar)
    model, corpus = decoder.model, arguments.corpus
    options = corpus_config(corpus, arguments.config, overrides(arguments)).corpus
    sets = heard_sets(corpus, options, model.extractor, arguments.features, arguments.run_commands)
    # The corpus's lexicon adds nothing that the model could say, and may have other phones.
    tokeniser = make_tokeniser(None, options, model)
    wanted = Wanted(arguments.nbest, arguments.lattices)
    for file, rate in decode_sets(decoder, sets, tokeniser, arguments.out, wanted):
        print(f"{file}: WER {rate.percent:.2f}% ({rate.errors.sum()} of {rate.words.sum()})")
