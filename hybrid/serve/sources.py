"""What is served at a path, and how it is built from its files."""

from collections.abc import Mapping
from contextlib import redirect_stderr, suppress
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import Any

from hybrid.dialing.dialer import Dialer
from hybrid.errors import HybridError, some
from hybrid.model import SPANISH
from hybrid.recognizer import Recognizer
from hybrid.serve.endings import Ending, read_ending

Listener = Dialer | Recognizer
Stamp = dict[Path, tuple[int, int, int]]


@dataclass(frozen=True)
class Built:
    listener: Listener
    endings: dict[Path, Ending]
    warnings: list[str]


@dataclass(frozen=True)
class Source:
    model: str | Path = SPANISH
    dials: bool = True
    """If not, it is plain recognition."""
    contacts: Path | None = None
    grammar: Path | None = None
    pronunciations: Path | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    """The dialer's other arguments."""

    def _files(self) -> list[Path]:
        """Not pipes, which can be read only once."""
        files = self.contacts, self.grammar, self.pronunciations
        return [file for file in files if file and file.is_file()]

    def stamp(self) -> Stamp:
        """It changes when a file does, or a grammar that ours could import."""
        files, stamp = self._files(), {}
        if self.grammar:
            files += [*self.grammar.parent.glob("*.jsgf"), *self.grammar.parent.glob("*.gram")]
        for file in files:
            with suppress(OSError):
                status = file.stat()
                stamp[file] = status.st_ino, status.st_size, status.st_ctime_ns
        return stamp

    def _listener(self) -> Listener:
        if not self.dials:
            return Recognizer(self.model, self.grammar)
        files: dict[str, Any] = {"grammar": self.grammar, "pronunciations": self.pronunciations}
        return Dialer(self.contacts, model=self.model, **files, **self.options)

    def build(self, before: Mapping[Path, Ending]) -> Built:
        """Refuses files that seem cut short, beside how they ended `before`."""
        endings = {}
        try:
            for file in self._files():
                endings[file], doubt = read_ending(file, before.get(file), file == self.grammar)
                if doubt:
                    hint = "if it is whole, send the server SIGHUP"
                    raise HybridError(f"{file}: it may be half-written, as {doubt}; {hint}")
            with redirect_stderr(StringIO()) as printed:
                listener = self._listener()
        except OSError as error:
            raise HybridError(f"{error.filename}: {error.strerror}") from None
        warnings = printed.getvalue()
        if isinstance(listener, Dialer) and (unsayable := listener.directory.unsayable):
            names = some(contact.name for contact in unsayable)
            warnings = warnings.replace(names, f'"{names}"')  # as the log masks what is quoted
        return Built(listener, endings, warnings.splitlines())


def phrase_recognizer(model: str | Path, phrases: tuple[str, ...]) -> Recognizer:
    return Recognizer(model).with_phrases(phrases)
