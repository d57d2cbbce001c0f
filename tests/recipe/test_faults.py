import errno
import os
import shutil
import subprocess
import sys
from itertools import count

import pytest

from hybrid import storage
from hybrid.errors import HybridError
from hybrid.recipe.experiment import Experiment
from tests.support import write

FILE_EVENTS = "open", "os.mkdir", "os.remove", "os.rename", "os.rmdir"


def is_killed(work, at):
    """Runs `work` in a process that ends, with no cleaning up, before its `at`th use of a file."""
    if not (child := os.fork()):
        uses = count()
        sys.addaudithook(lambda name, _: name in FILE_EVENTS and next(uses) == at and os._exit(9))
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 9)
    return status == 9


def train(root, setting, stop=None):
    def build(draft):
        done = storage.load_json(draft.checkpoint) if draft.checkpoint.exists() else 0
        for number in range(done + 1, 3):
            draft.record_point(number, setting * number)
            storage.save_json(draft.checkpoint, number)
            if number == stop:
                raise InterruptedError

    with (exp := Experiment(root)).locked():
        exp.step("model", build, settings=setting)


def files(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("then", [2, 3], ids=["back to the draft's setting", "the same setting"])
def test_a_step_survives_a_kill_between_any_two_uses_of_a_file(then, tmp_path):
    train(start := tmp_path / "start", 1)
    clean = files(start)
    with pytest.raises(InterruptedError):
        train(start, 2, stop=1)
    for at in count():
        root = shutil.copytree(start, tmp_path / str(at))
        killed = is_killed(lambda root=root: train(root, 3), at)
        train(root, then)
        assert storage.load_json(root / "model/curve.json") == [then, 2 * then]
        assert files(root) == clean
        if not killed:
            break
    assert at > 20


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_run_that_is_set_aside_stays_in_one_piece(tmp_path):
    names = ["mono", "tri1", "corpus.json"]
    for at in range(7):
        exp = Experiment(tmp_path / str(at))
        for name in (*names, *(f"previous/old/{name}" for name in names)):
            write(exp.root / name, "")
        if is_killed(lambda exp=exp: exp.set_aside(names, "old"), at):
            exp.set_aside(names, "old")
        assert files(exp.root / "previous/old-2") == sorted(names)


def test_a_full_disk_is_named_and_keeps_the_file_that_was_there(tmp_path):
    def overwrite(path):
        with Experiment(tmp_path).locked(), storage.replacing(path) as draft:
            write(draft, "half")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(HybridError, match="the disk is full; make room and run again"):
        overwrite(path := write(tmp_path / "results.json", "whole"))
    assert path.read_text() == "whole"
    assert not list(tmp_path.glob("*draft*"))


def test_a_script_keeps_its_folder_between_stages_for_as_long_as_it_lives(tmp_path, monkeypatch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as script:
        monkeypatch.setenv("HYBRID_RUN", str(script.pid))
        train(tmp_path, 1)
        train(tmp_path, 2)
        monkeypatch.delenv("HYBRID_RUN")
        with pytest.raises(HybridError, match="another run is using it"):
            train(tmp_path, 3)
    train(tmp_path, 3)
