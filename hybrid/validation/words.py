"""Checking a corpus's words against its lexicon and language model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from hybrid.corpus.utterance import Utterance
from hybrid.errors import some
from hybrid.lang.spelling import is_tag, unaccented
from hybrid.lang.tokeniser import usual_words
from hybrid.validation.corpus import ReadCorpus

WORDS_WITH_HINTS = 100
SHORTEST_PHONE = 0.03
"""In seconds: a frame in each of its states."""


def said_in(corpus: ReadCorpus, utterances: Iterable[Utterance]) -> Iterator[tuple[str, str]]:
    """Each word but tags and noises, with its file and line."""
    for utterance in utterances:
        words = usual_words(corpus.tokeniser.tokens(utterance.text.split()))
        yield from ((word, utterance.where) for word in words if corpus.tokeniser.is_spoken(word))


def _hints(corpus: ReadCorpus, words: list[str]) -> dict[str, str]:
    """Near matches are sought among words of the same initial and about the same length."""
    plain = {unaccented(w.lower()): w for w in corpus.tokeniser.listed.words} if words else {}
    shelves = defaultdict(list)
    for listed in plain:
        shelves[listed[0], len(listed)].append(listed)

    def hint(word: str) -> str:
        if any(map(str.isdigit, word)):
            rules = corpus.tokeniser.rules
            would_help = rules.normalise and not rules.language
            return "; write numerals as words" + ", or give --language" * would_help
        typed = unaccented(word.lower())
        near = (w for more in (0, -1, 1) for w in shelves[typed[0], len(typed) + more])
        return "".join(
            f'; did you mean "{plain[w]}"?' for w in get_close_matches(typed, list(near), 1)
        )

    return defaultdict(str, {word: hint(word) for word in words})


def check_pronunciations(corpus: ReadCorpus) -> None:
    """Lists the words that nothing pronounces, commonest first, and the texts too long to say."""
    pronounce, problems = corpus.tokeniser.pronounce, corpus.problems
    counts: Counter[str] = Counter()
    first_place: dict[str, str] = {}
    for utterance in (u for part in corpus.sets.values() for u in part):
        phones = 0
        for word, where in said_in(corpus, [utterance]):
            phones += min(map(len, pronounce(word)), default=1)
            if not pronounce(word):
                counts[word] += 1
                first_place.setdefault(word, where)
        sound = corpus.sounds.get(utterance.clip)
        if sound and sound.seconds < phones * SHORTEST_PHONE:
            problems.warn(utterance.where, f"this cannot be said in {sound.seconds:.2f} s of audio")
    hints = _hints(corpus, [word for word, _ in counts.most_common(WORDS_WITH_HINTS)])
    fault = f"is not in {path.name}" if (path := corpus.lexicon_file) else "cannot be pronounced"
    for word, count in counts.most_common():
        times = f" ({count} times)" if count > 1 else ""
        where = corpus.place_of(word, first_place[word])
        problems.warn(where, f'"{word}"{times} {fault}{hints[word]}')


def recognisable(corpus: ReadCorpus) -> set[str]:
    lexicon = corpus.lexicon()
    speech = {word for word in lexicon.words if lexicon.is_speech(word) and not is_tag(word)}
    return speech if corpus.ngrams is None else speech & corpus.lm_words


def check_training(corpus: ReadCorpus) -> None:
    """What would leave training or scoring with nothing to work on."""
    problems, place, known = corpus.problems, corpus.source.folder, recognisable(corpus)
    for name, utterances in corpus.sets.items():
        words = {word for word, _ in said_in(corpus, utterances)}
        if not any(map(corpus.is_audible, utterances)):
            problems.error(place, f"no audio of the {name} set can be used")
        if not words:
            problems.error(place, f"the {name} transcripts hold no words")
        elif name == "train" and not any(map(corpus.tokeniser.pronounce, words)):
            problems.error(place, "no word of the training transcripts can be pronounced")
    if corpus.ngrams is not None:
        words = {word for word in corpus.lm_words if not is_tag(word)}
        if not known:
            problems.error(corpus.lm_file, "no word of the language model is in the lexicon")
        elif lost := sorted(word for word in words if not corpus.tokeniser.pronounce(word)):
            problems.warn(
                corpus.lm_file, f"{len(lost)} word(s) are not in the lexicon: {some(lost)}"
            )
