"""Gathering what is wrong with the input, so that users hear of it all at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from hybrid.errors import HybridError


@dataclass
class Problems:
    """Each message starts with its place: `file:line: what is wrong; what to do`."""

    errors: list[str] = field(default_factory=list)
    """Mistakes that stop the work."""
    warnings: list[str] = field(default_factory=list)
    """What the work can go on without, such as one missing recording."""

    def error(self, where: object, what: str) -> None:
        self.errors.append(f"{where}: {what}")

    def warn(self, where: object, what: str) -> None:
        self.warnings.append(f"{where}: {what}")

    @contextmanager
    def caught(self, where: str = "") -> Iterator[None]:
        """Notes the errors that end a block, and goes on. `where` is for those with no place."""
        try:
            yield
        except HybridError as error:
            self.errors += (f"{where}: {what}" if where else what for what in error.args)
        except OSError as error:
            self.error(error.filename, error.strerror or str(error))

    def raise_errors(self) -> None:
        if self.errors:
            raise HybridError(*self.errors)
