"""The stage of a network that learns from transcripts alone: CTC, transducer or classifier."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from hybrid import storage
from hybrid.arrays import Ints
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


@dataclass(frozen=True)
class _TrainingText:
    ids: list[str]
    spoken: list[list[str]]
    """The transcripts, without marks of silence and noise."""
    pronouncer: Pronouncer

    @classmethod
    def read(cls, run: Run) -> "_TrainingText":
        for step in ("data/train", "data/lang"):
            run.exp.require(step)
        train, pronouncer = prepared.utterances(run.exp, "train"), load_pronouncer(run, "data/lang")
        is_spoken = Tokeniser(TextRules(), pronouncer.lexicon).is_spoken
        spoken = [list(filter(is_spoken, utterance.text.split())) for utterance in train]
        return cls([utterance.id for utterance in train], spoken, pronouncer)


@dataclass(frozen=True)
class _Alphabet:
    """The symbols that a model's lexicon is in."""

    kind: str
    phones: list[str]

    @classmethod
    def of(cls, text: _TrainingText, options: NetworkOptions) -> "_Alphabet":
        phones, words = list(text.pronouncer.phones), set(chain(*text.spoken))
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


def _in_units(
    name: str, options: NetworkOptions, text: _TrainingText, alphabet: _Alphabet
) -> tuple[Topology, list[Ints]]:
    """The units to learn, and each transcript in them."""
    words = list(chain(*text.spoken))
    lexicon = alphabet.lexicon(words, text.pronouncer.lexicon)
    if not lexicon.words:
        raise HybridError(f'{name}: no training word has letters; set units = "phones"')
    usual = {word: max(lexicon[word], key=lexicon[word].__getitem__) for word in set(words)}
    if options.units == "subwords":
        units = Units.of_subwords([usual[w] for w in words if w in lexicon.words], options.subwords)
    else:
        units = Units.of_symbols(alphabet.phones[FIRST_SPEECH_PHONE:])
    topology = Topology(units, options.loss, options.stride)
    spelt = {word: topology.of_word(symbols) for word, symbols in usual.items()}
    texts = [np.array([unit for word in said for unit in spelt[word]], int) for said in text.spoken]
    return topology, texts


def _speech(run: Run, name: str, features: str, ids: list[str], texts: list[Ints]) -> Transcribed:
    """The utterances that have a step for each of their units."""
    options, fbank = run.config.networks[name], load_features(run.exp, features)
    fits = np.array(list(map(len, texts))) < fbank.lengths // options.stride
    short = np.array(ids)[~fits & (fbank.lengths > 0)].tolist()
    if len(short) > run.config.corpus.misfit_share * len(texts) or not fits.any():
        raise HybridError(
            f"{name}: {len(short)} utterance(s) have more units than steps, "
            f'such as {some(short, 3)}; lower "subsampling", or set units = "subwords"'
        )
    if count := len(short):
        warn(f"{name}: {count} utterance(s) too short for their text are left out: {some(short)}")
    kept, bands = np.flatnonzero(fits), extractor_of(run.exp, features).options
    return Transcribed(fbank.subset(kept), [texts[n] for n in kept], bands, options)


def _train(run: Run, name: str, features: str, text: _TrainingText, draft: Draft) -> str:
    with needing_torch(name):
        from hybrid.nnet.end_to_end import NETWORKS, Transducer
        from hybrid.nnet.export import export

    alphabet = _Alphabet.of(text, options := run.config.networks[name])
    topology, texts = _in_units(name, options, text, alphabet)
    speech = _speech(run, name, features, text.ids, texts)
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
    rules = TextRules(**storage.load_json(run.exp.root / "data/lm/text_rules.json"))
    storage.save_json(draft.folder / "text_rules.json", asdict(alphabet.rules(rules)))
    others = alphabet.lexicon(list(filter(every.is_speech, every.words)), every)
    noises = every.subset(word for word in every.words if not every.is_speech(word))
    pronouncer = Pronouncer(lexicon, model.phones, silence_probability=0)
    listed = Lexicon(others.words | noises.words)
    return write_graph(run, model.topology, pronouncer, listed, draft.folder)


def run_stage(run: Run, name: str) -> str | None:
    """Gives a reason if it does nothing."""
    options, text = run.config.networks[name], _TrainingText.read(run)
    if options.loss == "classifier" and max(map(len, text.spoken)) > 1:
        return "left out, since it takes one word an utterance and this corpus has more"
    features = make_fbank(run.exp, options.mel_bins)
    run.exp.step(
        name,
        partial(_train, run, name, features, text),
        needs=[features, "data/lang"],
        settings=(options, run.config.seed),
        code=["nnet/**/*", "lang/units", "graph/topology", "recipe/nnet", "recipe/end_to_end"],
    )
    graph_step(run, name, partial(_graph, run, name))
    decode_system(run, name)
    return None
