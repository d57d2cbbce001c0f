"""A corpus read whole, with its transcripts in the words of its lexicon."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hybrid.corpus.layouts import Corpus, read_corpus
from hybrid.corpus.pairs import is_transcript
from hybrid.corpus.sets import split
from hybrid.corpus.utterance import Clip, Sets, Utterance
from hybrid.errors import HybridError
from hybrid.lang.lexicon import Lexicon
from hybrid.lang.ngrams import Ngrams
from hybrid.lang.tokeniser import TextRules, Tokeniser, possible_words, usual_words
from hybrid.problems import Problems
from hybrid.settings import CorpusOptions
from hybrid.textfile import RESERVED_WORDS, numbered_lines
from hybrid.validation import resources
from hybrid.validation.recordings import Sound, listen_to

if TYPE_CHECKING:
    from hybrid.model import Model


@dataclass
class ReadCorpus:
    """What could be read. It is fit for use only if `problems` has no errors."""

    options: CorpusOptions
    problems: Problems
    source: Corpus
    tokeniser: Tokeniser = field(default_factory=lambda: Tokeniser(TextRules(), Lexicon({})))
    lexicon_file: Path | None = None
    sets: Sets = field(default_factory=dict)
    sounds: dict[Clip, Sound] = field(default_factory=dict)
    """Of the clips that can be read."""
    lm_file: Path | None = None
    ngrams: Ngrams | None = None
    sentences: list[list[str]] = field(default_factory=list)
    """Those of `lm.txt`."""
    _lines: dict[Path, dict[str, list[int]]] = field(default_factory=dict, init=False)

    def place_of(self, word: str, where: str) -> str:
        """The word's own line, where a transcript runs over many."""
        name, _, first = where.rpartition(":")
        if not is_transcript(path := Path(name)):
            return where
        if path not in self._lines:
            self._lines[path] = defaultdict(list)
            for number, line in numbered_lines(path):
                for each in {*line.split(), *self.tokeniser.words(line)}:
                    self._lines[path][each].append(number)
        return f"{name}:{next((n for n in self._lines[path][word] if n >= int(first)), first)}"

    def is_audible(self, utterance: Utterance) -> bool:
        sound = self.sounds.get(utterance.clip)
        return sound is not None and not sound.is_silent

    def is_long(self, utterance: Utterance) -> bool:
        sound = self.sounds.get(utterance.clip)
        return sound is not None and sound.seconds > self.options.longest_seconds

    def words_in(self, utterances: Iterable[Utterance]) -> set[str]:
        """With every reading of their numerals."""
        return possible_words(
            self.tokeniser.tokens({w for u in utterances for w in u.text.split()})
        )

    @cached_property
    def lm_words(self) -> set[str]:
        """Beyond those of the training transcripts."""
        listed = set(self.ngrams.words if self.ngrams else ())
        return listed.union(*self.sentences)

    def lexicon(self) -> Lexicon:
        """All that is listed, and what rules add for training and for the language model."""
        wanted = self.words_in(self.sets["train"]) | self.lm_words
        return self.tokeniser.lexicon(wanted.union(self.tokeniser.listed.words))


def _words(corpus: ReadCorpus, text: str, where: str) -> list[str]:
    words = corpus.tokeniser.words(text)
    for word in sorted(RESERVED_WORDS.intersection([*text.split(), *words])):
        corpus.problems.error(corpus.place_of(word, where), f'"{word}" is reserved; remove it')
    return words


def _normalised(corpus: ReadCorpus, utterance: Utterance) -> Utterance:
    words = _words(corpus, utterance.text, utterance.where)
    if utterance.text and not words:
        corpus.problems.warn(utterance.where, "the transcript holds no words; write what was said")
    return replace(utterance, text=" ".join(words))


def _listen(corpus: ReadCorpus, utterances: list[Utterance], cache: Path) -> None:
    heard = listen_to([u.clip for u in utterances if u.clip.file], cache)
    corpus.sounds = {clip: sound for clip, sound in heard.items() if isinstance(sound, Sound)}
    for utterance in utterances:
        if isinstance(sound := heard.get(utterance.clip), HybridError):
            corpus.problems.warn(utterance.where, str(sound))
        elif sound and sound.is_silent:
            corpus.problems.warn(utterance.where, f"{utterance.clip.file}: there is no sound")


def read_speech(
    path: Path, options: CorpusOptions, model: "Model | None", work: Path, run_commands: bool
) -> ReadCorpus:
    """The corpus's own sets. `work` is a folder for what is kept from one run to the next."""
    problems = Problems()
    source = read_corpus(path, options, problems, work / "commands" if run_commands else None)
    corpus = ReadCorpus(options, problems, source)
    with problems.caught():
        corpus.lexicon_file = resources.find_lexicon(source.folder, options)
        corpus.tokeniser = resources.make_tokeniser(corpus.lexicon_file, options, model)
    corpus.sets = {k: [_normalised(corpus, u) for u in part] for k, part in source.sets.items()}
    _listen(corpus, [u for part in corpus.sets.values() for u in part], work / "audio.json")
    return corpus


def _sentences(corpus: ReadCorpus, path: Path) -> Iterator[list[str]]:
    for number, line in numbered_lines(path):
        bare = line.removeprefix("<s>").removesuffix("</s>")
        yield usual_words(corpus.tokeniser.tokens(_words(corpus, bare, f"{path}:{number}")))


def add_training_needs(corpus: ReadCorpus) -> None:
    """Splits off dev and test, unless there is none until recordings are cut, and reads the LM."""
    folder, problems = corpus.source.folder, corpus.problems
    train = corpus.sets["train"] = list(filter(corpus.is_audible, corpus.sets.get("train", [])))
    with problems.caught():
        # After an error, it would be no news that too little is left.
        if not problems.errors and (len(train) >= 3 or not any(map(corpus.is_long, train))):
            corpus.sets = split(corpus.sets, corpus.options.held_out_share, problems)
    old = corpus.tokeniser
    if old.rules.by_rule == "letters" and not old.listed.words:
        # A letter that training never hears can be no phone.
        heard = old.lexicon(corpus.words_in(corpus.sets["train"])).phones()
        corpus.tokeniser = Tokeniser(old.rules, old.listed, heard)
    with problems.caught():
        if path := resources.find_lm(folder, corpus.options):
            corpus.lm_file, corpus.ngrams = path, resources.read_ngrams(path, corpus.tokeniser)
        elif (path := folder / "lm.txt").exists():
            corpus.lm_file, corpus.sentences = path, list(_sentences(corpus, path))
