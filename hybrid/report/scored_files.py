"""A reference file and a hypothesis file, as pairs of what was said and what was heard."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from hybrid.errors import HybridError, some
from hybrid.problems import Problems
from hybrid.report.markup import Wording, parse_wording
from hybrid.report.timed_files import Channel, Lines, in_order, read_ctm, read_stm, share_out
from hybrid.textfile import numbered_lines

Item = TypeVar("Item")

MISTAKES_SHOWN = 20
_TIME = r"-?[\d.,:]*\d\.?"
_TIMED_LINES = {
    "stm": re.compile(rf"(?:\S+\s+){{3}}({_TIME}\s+{_TIME})(?:\s|$)"),
    "ctm": re.compile(rf"(?:\S+\s+){{2}}({_TIME}\s+{_TIME})(?:\s+\S+){{1,4}}$"),
}
_TRN_ID = re.compile(r"\(([^()]+)\)$")


@dataclass(frozen=True)
class _File:
    path: Path
    kind: str
    """text, trn, stm or ctm."""
    lines: Lines


def _kind_by_content(path: Path, lines: list[str], likelier: str) -> str:
    """What most lines look like, so that a damaged one is blamed and not the whole file."""
    ids_come_first = len({line.split()[0] for line in lines}) == len(lines)
    trn_ids = [found[1] for line in lines if (found := _TRN_ID.search(line))]
    if 2 * len(trn_ids) > len(lines):
        if not ids_come_first or re.search(r"[\d_-]", "".join(trn_ids)):
            return "trn"
        if path.stem != "text":
            raise HybridError(
                f'{path}: "({trn_ids[0]})" may be an id or a word; '
                'end the name in ".trn" if it is an id, or in ".text" if ids come first'
            )
    for kind in sorted(_TIMED_LINES, key=lambda kind: kind != likelier):
        times = [found[1] for line in lines if (found := _TIMED_LINES[kind].match(line))]
        # Whole numbers after an id that never repeats are spoken digits.
        if 2 * len(times) > len(lines) and (not ids_come_first or "." in "".join(times)):
            return kind
    return "text"


def _open(path: Path, likelier: str) -> _File:
    lines = [(n, line) for n, line in numbered_lines(path) if not line.startswith((";;", "**"))]
    kind = Path(path.name.lower().removesuffix(".gz")).suffix[1:]
    if kind not in ("text", "trn", "stm", "ctm"):
        kind = _kind_by_content(path, [line for _, line in lines[:1000]], likelier)
    return _File(path, kind, lines)


def _id_and_text(kind: str, line: str, where: str) -> tuple[str, str]:
    if kind == "text":
        key, *rest = line.split(maxsplit=1)
        return key, "".join(rest)
    if not (found := _TRN_ID.search(line)):
        raise HybridError(f"{where}: a line of trn ends with its id in parentheses: words (id)")
    return found[1].strip(), line[: found.start()]


def _utterances(file: _File, has_markup: bool, problems: Problems) -> dict[str, Wording]:
    if file.kind == "ctm":
        return _whole_recordings(file, problems)
    wordings: dict[str, Wording] = {}
    first_lines: dict[str, int] = {}
    name = str(file.path)
    for number, line in file.lines:
        where = f"{name}:{number}"
        with problems.caught():
            key, text = _id_and_text(file.kind, line, where)
            text = text.lower()
            wording: Wording = parse_wording(text, where) if has_markup else [*text.split()]
            first_line = first_lines.setdefault(key, number)
            if wordings.setdefault(key, wording) != wording:
                problems.error(where, f'"{key}" is already on line {first_line}')
    return wordings


def _whole_recordings(file: _File, problems: Problems) -> dict[str, Wording]:
    channels = read_ctm(file.path, file.lines, problems)
    if several := [key for key, n in Counter(key for key, _ in channels).items() if n > 1]:
        problems.error(file.path, f"only STM can tell apart the channels of {some(several)}")
    return {key: [word.heard for word in in_order(words)] for (key, _), words in channels.items()}


def _by_name(channels: dict[Channel, list[Item]]) -> dict[str, list[Item]]:
    named: dict[str, list[Item]] = defaultdict(list)
    for (recording, channel), items in channels.items():
        named[f"{recording} channel {channel}".lower()] += items
    return named


def _with_ids_of(said: Collection[str], heard: dict[str, Wording]) -> dict[str, Wording]:
    """Case is overlooked in ids, unless it is all that tells two of them apart."""
    spellings = {key.lower(): key for key in said}
    respelled = {spellings.get(key.lower(), key): wording for key, wording in heard.items()}
    return respelled if (len(spellings), len(respelled)) == (len(said), len(heard)) else heard


def _compare_ids(
    said: Collection[str], heard: Collection[str], hypothesis: _File, problems: Problems
) -> None:
    if (more := len(problems.errors) - MISTAKES_SHOWN) > 0:
        raise HybridError(*problems.errors[:MISTAKES_SHOWN], f"and {more} more mistakes")
    problems.raise_errors()
    if extra := [key for key in heard if key not in said]:
        raise HybridError(
            f"{hypothesis.path}: the reference has no line for {some(extra)}; "
            f"its own ids are {some(said, 3)}"
        )
    if missing := [key for key in said if key not in heard]:
        problems.warn(
            hypothesis.path, f"scored as deletions, for want of a hypothesis: {some(missing)}"
        )


def read_pairs(
    reference_path: Path, hypothesis_path: Path, problems: Problems
) -> list[tuple[Wording, Wording]]:
    """A pair for each utterance or segment of the reference, in lower case."""
    reference, hypothesis = _open(reference_path, "stm"), _open(hypothesis_path, "ctm")
    if not reference.lines:
        raise HybridError(f"{reference.path}: there are no words to score against")
    if reference.kind == "ctm":
        raise HybridError(f"{reference.path}: CTM is for the hypothesis; give the reference first")
    if hypothesis.kind == "stm":
        raise HybridError(f"{hypothesis.path}: STM is for the reference, which comes first")
    if reference.kind == "stm":
        if hypothesis.kind != "ctm" and hypothesis.lines:
            raise HybridError(f"{hypothesis.path}: an STM reference needs timed words, in CTM")
        segments = _by_name(read_stm(reference.path, reference.lines, problems))
        words = _by_name(read_ctm(hypothesis.path, hypothesis.lines, problems))
        _compare_ids(segments, words, hypothesis, problems)
        return [pair for key in segments for pair in share_out(segments[key], words.get(key, []))]
    # A word must be read alike on both sides, so one NIST file brings its notation to the other.
    has_markup = {reference.kind, hypothesis.kind} != {"text"}
    said = _utterances(reference, has_markup, problems)
    heard = _with_ids_of(said, _utterances(hypothesis, has_markup, problems))
    _compare_ids(said, heard, hypothesis, problems)
    return [(wording, heard.get(key, [])) for key, wording in said.items()]
