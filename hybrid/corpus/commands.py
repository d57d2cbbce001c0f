"""The commands in a `wav.scp`, each of which prints a recording."""

import filecmp
import os
import subprocess
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from hybrid.corpus.files import exists
from hybrid.errors import HybridError
from hybrid.parallel import map_with_progress


@dataclass(frozen=True)
class Command:
    line: str
    folder: Path

    @classmethod
    def among(cls, line: str, homes: list[Path]) -> "Command":
        """To be run from the first of `homes` that has a file which the command names."""
        words = [word.strip("\"'<") for word in line.split()]
        files = [word for word in words if not word.startswith("/") and {".", "/"} & set(word)]
        fitting = (home for home in homes if any(exists(home / file) for file in files))
        return cls(line, next(fitting, homes[0]))

    def run(self, store: Path) -> Path | HybridError:
        """The file in `store` that holds the output, or why there is none."""
        kept = store / sha256(os.fsencode(self.folder) + self.line.encode()).hexdigest()[:24]
        draft = kept.with_suffix(f".draft{os.getpid()}")
        try:
            with draft.open("wb") as output:
                done = subprocess.run(
                    ["bash", "-o", "pipefail", "-c", self.line],
                    cwd=self.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.PIPE,
                )
            if done.returncode:
                said = done.stderr.decode(errors="replace").strip().splitlines()
                reason = said[-1] if said else f"exit status {done.returncode}"
                return HybridError(f"the command failed: {reason}")
            # A new date on the same audio would have every stage redone.
            if not (kept.exists() and filecmp.cmp(draft, kept, shallow=False)):
                draft.replace(kept)
            return kept
        finally:
            draft.unlink(missing_ok=True)


def run_commands(commands: list[Command], store: Path) -> list[Path | HybridError]:
    store.mkdir(parents=True, exist_ok=True)
    store, distinct = store.resolve(), list(dict.fromkeys(commands))
    outputs = map_with_progress("commands", lambda command: command.run(store), distinct)
    output_of = dict(zip(distinct, outputs, strict=True))
    return [output_of[command] for command in commands]
