"""The stage of a network that learns from transcripts alone: CTC, transducer or classifier."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from hybrid import storage
from hybrid.console import warn
from hybrid.errors import HybridError, needing_torch, some
from hybrid.graph.lexicon import Pronouncer
from hybrid.graph.topology import Topology
from hybrid.hmm.phones import FIRST_SPEECH_PHONE
from hybrid.lang.lexicon import Lexicon, read_lexicon
from hybrid.lang.tokeniser import TextRules, Tokeniser, letters
from hybrid.lang.units import Units
from hybrid.model import JOINT, Model, write_manifest
from hybrid.nnet.transcribed import Transcribed
from hybrid.recipe import prepared
from hybrid.recipe.decoding import decode_system
from hybrid.recipe.experiment import Draft
from hybrid.recipe.features import extractor_of, load_features, make_fbank
from hybrid.recipe.graph import graph_step, load_pronouncer, write_graph
from hybrid.recipe.nnet import train_network
from hybrid.recipe.stages import Run
from hybrid.settings import NetworkOptions


def _text_rules(run: Run) -> TextRules:
    return TextRules(**storage.load_json(run.exp.root / "data/lm/text_rules.json"))


def _spoken(run: Run) -> list[list[str]]:
    """The training transcripts, without marks of silence and noise."""
    is_spoken = Tokeniser(TextRules(), load_pronouncer(run, "data/lang").lexicon).is_spoken
    return [list(filter(is_spoken, words)) for words in prepared.transcripts(run.exp, "train")]


@dataclass(frozen=True)
class _Alphabet:
    """The symbols that a model's lexicon is in."""

    kind: str
    phones: list[str]

    @classmethod
    def of(cls, run: Run, options: NetworkOptions) -> "_Alphabet":
        phones, words = load_pronouncer(run, "data/lang").phones, set(chain(*_spoken(run)))
        if options.symbols != "phones":
            spellings = [words] if options.symbols == "words" else filter(None, map(letters, words))
            phones[FIRST_SPEECH_PHONE:] = sorted(set(chain(*spellings)))
        return cls(options.symbols, phones)

    def rules(self, corpus: TextRules) -> TextRules:
        if self.kind == "phones":
            return corpus
        return replace(corpus, by_rule="letters" if self.kind == "letters" else None)

    def lexicon(self, words: list[str], listed: Lexicon) -> Lexicon:
        """Of those of `words` that it can spell."""
        if self.kind == "letters":
            return Tokeniser(self.rules(TextRules()), Lexicon({}), self.phones).lexicon(words)
        if self.kind == "words":
            listed = Lexicon({word: {(word,): 1.0} for word in self.phones[FIRST_SPEECH_PHONE:]})
        return listed.subset(words)


def _speech(
    run: Run, name: str, features: str, alphabet: _Alphabet
) -> tuple[Transcribed, Topology]:
    options, fbank = run.config.networks[name], load_features(run.exp, features)
    words = list(chain(*(spoken := _spoken(run))))
    lexicon = alphabet.lexicon(words, load_pronouncer(run, "data/lang").lexicon)
    if not lexicon.words:
        raise HybridError(f'{name}: no training word has letters; set units = "phones"')
    usual = {word: max(lexicon[word], key=lexicon[word].__getitem__) for word in words}
    if options.units == "subwords":
        units = Units.of_subwords([usual[w] for w in words if w in lexicon.words], options.subwords)
    else:
        units = Units.of_symbols(alphabet.phones[FIRST_SPEECH_PHONE:])
    topology = Topology(units, options.loss, options.stride)
    spelt = {word: topology.of_word(symbols) for word, symbols in usual.items()}
    texts = [np.array([unit for word in text for unit in spelt[word]], int) for text in spoken]

    fits = np.array(list(map(len, texts))) < fbank.lengths // options.stride
    ids = np.array(prepared.utterance_ids(run.exp, "train"))[~fits & (fbank.lengths > 0)].tolist()
    if len(ids) > run.config.corpus.misfit_share * len(texts) or not fits.any():
        raise HybridError(
            f"{name}: {len(ids)} utterance(s) have more units than steps, such as {some(ids, 3)}; "
            'lower "subsampling", or set units = "subwords"'
        )
    if ids:
        warn(f"{name}: {len(ids)} utterance(s) too short for their text are left out: {some(ids)}")
    kept, bands = np.flatnonzero(fits), extractor_of(run.exp, features).options
    return Transcribed(fbank.subset(kept), [texts[n] for n in kept], bands, options), topology


def _train(run: Run, name: str, features: str, draft: Draft) -> str:
    with needing_torch(name):
        from hybrid.nnet.end_to_end import NETWORKS, Transducer
        from hybrid.nnet.export import export

    alphabet = _Alphabet.of(run, options := run.config.networks[name])
    speech, topology = _speech(run, name, features, alphabet)
    start = partial(NETWORKS[options.loss], options, len(topology.units.names))
    network, summary = train_network(run, name, start, options, speech, draft)
    export(network, np.zeros(network.output.out_features), draft.folder / "network.onnx")
    if isinstance(network, Transducer):
        storage.save(draft.folder / JOINT, network.for_search())
    topology.units.save(draft.folder)
    write_manifest(draft.folder, "nnet", False, extractor_of(run.exp, features), alphabet.phones)
    return f"{len(topology.units.names)} units, {summary}"


def _graph(run: Run, name: str, draft: Draft) -> str:
    model = Model(run.exp.root / name)
    alphabet = _Alphabet(run.config.networks[name].symbols, model.phones)
    known, every = (
        read_lexicon(run.exp.root / "data/lm" / f) for f in ("lexiconp.txt", "all_words.txt")
    )
    lexicon = alphabet.lexicon(list(known.words), known)
    if lost := sorted(known.words.keys() - lexicon.words.keys()):
        warn(f"{name}: it has no units for {len(lost)} word(s), so never hears them: {some(lost)}")
    storage.save_json(draft.folder / "text_rules.json", asdict(alphabet.rules(_text_rules(run))))
    others = alphabet.lexicon(list(filter(every.is_speech, every.words)), every)
    noises = every.subset(word for word in every.words if not every.is_speech(word))
    pronouncer = Pronouncer(lexicon, model.phones, silence_probability=0)
    listed = Lexicon(others.words | noises.words)
    return write_graph(run, model.topology, pronouncer, listed, draft.folder)


def run_stage(run: Run, name: str) -> str | None:
    """Gives a reason if it does nothing."""
    options = run.config.networks[name]
    run.exp.require("data/train")
    if options.loss == "classifier" and max(map(len, _spoken(run))) > 1:
        return "left out, since it takes one word an utterance and this corpus has more"
    features = make_fbank(run.exp, options.mel_bins)
    run.exp.step(
        name,
        partial(_train, run, name, features),
        needs=[features, "data/lang"],
        settings=(options, run.config.seed),
        code=["nnet/**/*", "lang/units", "graph/topology", "recipe/nnet", "recipe/end_to_end"],
    )
    graph_step(run, name, partial(_graph, run, name))
    decode_system(run, name)
    return None
