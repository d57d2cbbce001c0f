"""What the columns of a corpus's spreadsheet hold, going by their headings."""

from dataclasses import asdict
from itertools import islice

from hybrid.corpus.names import plain_words
from hybrid.corpus.table import ROWS_TO_JUDGE, Row, Rows
from hybrid.errors import HybridError, some
from hybrid.settings import Columns

_HEADINGS = {
    "audio": "audio, file, filename, filepath, path, wav, recording, clip, sound, archivo, fichero,"
    " ruta, grabacion, sonido",
    "text": "text, transcript, transcription, sentence, prompt, words, texto, transcripcion, frase,"
    " oracion, enunciado, palabra, palabras",
    "speaker": "speaker, spk, spkr, talker, client, participant, subject, hablante, locutor,"
    " locutora, informante, participante, orador, sujeto, persona",
    "set": "set, split, subset, partition, conjunto, subconjunto, particion",
    "id": "id, utt, utterance, identificador",
    "start": "start, begin, onset, inicio, comienzo, inicial, desde",
    "end": "end, stop, offset, fin, final, hasta",
}
_ROLES = {word: role for role, words in _HEADINGS.items() for word in words.split(", ")}
_FILLERS = set("de del la el of the en in name nombre a".split())
_OF_NAMES = {"id", "code", "codigo", "clave"}
_OF_TIMES = set("time tiempo s sec secs seconds seg segundos segundo".split())
MILLISECONDS = {"ms", "msec", "milliseconds", "milisegundos"}
_QUALIFIERS = {
    "audio": _OF_NAMES | {"mp", "3"},
    "speaker": _OF_NAMES,
    "text": {"ortografica", "orthographic", "leido", "leida"},
    "start": _OF_TIMES | MILLISECONDS,
    "end": _OF_TIMES | MILLISECONDS,
}


def _role(heading: str) -> str | None:
    """ "Nombre del archivo" is audio and "speaker_id" a speaker, but "sentence_id" is nothing."""
    words = set(plain_words(heading)) - _FILLERS
    for role in _HEADINGS:
        own = words - _QUALIFIERS.get(role, set())
        if own and all(_ROLES.get(word) == role for word in own):
            return role
    return None


def _candidates(row: Row, named: Columns) -> dict[str, list[int]]:
    """The columns that could play each role."""
    chosen = {
        role: [n for n, cell in enumerate(row) if cell == heading]
        or [n for n, cell in enumerate(row) if cell and plain_words(cell) == plain_words(heading)]
        for role, heading in asdict(named).items()
        if heading
    }
    taken = {column for columns in chosen.values() for column in columns}
    usual: dict[str, list[int]] = {}
    for column, cell in enumerate(row):
        if column not in taken and len(cell) < 100 and (role := _role(cell)):
            usual.setdefault(role, []).append(column)
    return usual | chosen


def likeness(row: Row, named: Columns) -> tuple[bool, int]:
    """Whether the row has the headings that a corpus needs, and how many it has in all."""
    roles = {role for role, columns in _candidates(row, named).items() if columns}
    return "text" in roles and bool(roles & {"audio", "id"}), len(roles)


def header_line(rows: Rows, named: Columns) -> int:
    """The line that is most like a header. A title or a date may come before it."""

    def merit(line: int) -> tuple[bool, bool, int]:
        enough, roles = likeness(rows[line], named)
        return enough, sum(map(bool, rows[line])) > 1, roles

    return max(islice(rows, ROWS_TO_JUDGE), key=merit)


def find_columns(header: Row, named: Columns, where: str) -> dict[str, int]:
    """The column of each role that has one. Ids serve as the names of files, if need be."""
    candidates = _candidates(header, named)
    if "audio" not in candidates and candidates.get("id"):
        candidates["audio"] = candidates.pop("id")
    needed = ["audio", "text", *(["start", "end"] if candidates.keys() & {"start", "end"} else [])]
    headings = some((f'"{cell[:40]}"' for cell in header if cell), 20)
    mistakes = []
    for role in dict.fromkeys([*needed, *candidates]):
        columns, advice = candidates.get(role, []), f"with --column {role}=HEADING"
        if len(columns) > 1:
            rivals = " or ".join(f'"{header[column]}"' for column in columns)
            mistakes.append(f"the {role} could be in {rivals}; choose {advice}")
        elif not columns and (heading := getattr(named, role)):
            mistakes.append(f'no column is headed "{heading}"; the headings are {headings}')
        elif not columns:
            mistakes.append(
                f"none of {headings} is a usual heading for the {role}; name it {advice}"
            )
    if mistakes:
        raise HybridError(*(f"{where}: {mistake}" for mistake in mistakes))
    return {role: columns[0] for role, columns in candidates.items()}
