"""Checking a corpus for training, and describing it."""

from collections import Counter
from collections.abc import Iterator

from hybrid.errors import some
from hybrid.hmm.phones import FIRST_SPEECH_PHONE
from hybrid.validation.corpus import ReadCorpus, add_training_needs
from hybrid.validation.overlap import check_overlap
from hybrid.validation.words import check_pronunciations, check_training, recognisable, said_in

RARE = 10
"""A phone said fewer times than this is poorly learnt."""


def _sizes(corpus: ReadCorpus) -> Iterator[str]:
    """Train's unknown words train as garbage; those of other sets are sure to be errors."""
    known, width = recognisable(corpus), max(map(len, corpus.sets))
    yield f"{'set':<{width}}  utterances  speakers   hours    words  unknown"
    for name, utterances in corpus.sets.items():
        seconds = sum(corpus.sounds[u.clip].seconds for u in utterances if u.clip in corpus.sounds)
        words = [word for word, _ in said_in(corpus, utterances)]
        is_known = corpus.tokeniser.pronounce if name == "train" else known.__contains__
        unknown = Counter(word for word in words if not is_known(word))
        sizes = f"{len(utterances):10}  {len({u.speaker for u in utterances}):8}"
        sizes += (
            f"  {seconds / 3600:6.2f}  {len(words):7}  {unknown.total() / max(len(words), 1):7.1%}"
        )
        yield f"{name:<{width}}  {sizes}  {some((w for w, _ in unknown.most_common()), 4)}".rstrip()


def _pronunciations(corpus: ReadCorpus) -> str:
    by_rule = corpus.tokeniser.rules.by_rule
    listed = len(corpus.tokeniser.listed.words)
    sources = [f"{corpus.lexicon_file or 'the model'} ({listed} words)"] if listed else []
    if by_rule == "letters":
        sources.append("letters serve as phones; --lexicon, or --language es, would do better")
    elif by_rule:
        sources.append("Spanish rules")
    return ", then ".join(sources)


def _rare_phones(corpus: ReadCorpus) -> str:
    lexicon = corpus.lexicon()
    counts = Counter(dict.fromkeys(lexicon.phones()[FIRST_SPEECH_PHONE:], 0))
    for word, times in Counter(w for w, _ in said_in(corpus, corpus.sets["train"])).items():
        for phone in {phone for said in lexicon[word] for phone in said} & counts.keys():
            counts[phone] += times
    rare = sorted((count, phone) for phone, count in counts.items() if count < RARE)
    return some((f"{phone} ({count})" for count, phone in rare), 20) or "none"


def validate(corpus: ReadCorpus) -> list[str]:
    """Readies `corpus` for training, adds to its problems, and gives the lines that describe it."""
    add_training_needs(corpus)
    if corpus.tokeniser.listed.words or corpus.tokeniser.rules.by_rule:
        check_pronunciations(corpus)
    if corpus.problems.errors:
        return []
    check_training(corpus)
    rates = Counter({clip.file: sound.rate for clip, sound in corpus.sounds.items()}.values())
    estimated = "estimated from the training transcripts"
    lm = f"{estimated} and {corpus.lm_file}" if corpus.sentences else corpus.lm_file or estimated
    lines = [
        *_sizes(corpus),
        f"Layout: {corpus.source.layout}",
        "Sample rates: " + some(f"{rate} Hz ({n} files)" for rate, n in rates.most_common()),
        f"Pronunciations: {_pronunciations(corpus)}",
        f"Language model: {lm}",
        f"Phones in fewer than {RARE} words of train: {_rare_phones(corpus)}",
    ]
    if lost := sum(not corpus.is_audible(u) for u in corpus.source.sets["train"]):
        lines.append(f"Left out of train, as their audio is missing, unreadable or silent: {lost}")
    if long := sum(map(corpus.is_long, corpus.source.sets["train"])):
        lines.append(f"Long recordings, to be cut up for training: {long}")
    return lines + [check_overlap(corpus, name) for name in corpus.sets if name != "train"]
