import gzip
import random
import struct

import numpy as np
import pytest

from hybrid.errors import HybridError
from hybrid.kaldi.alignments import read_phone_alignments
from hybrid.kaldi.archives import Index, read_labels, write_features, write_labels
from tests.kaldi.systems import write_system
from tests.support import write

FRAMES = np.arange(12, dtype="f4").reshape(4, 3)


def test_places_may_be_relative_and_have_ranges(tmp_path):
    (folder := tmp_path / "mfcc, ñ").mkdir()
    at = write_features(folder / "raw", [("año", FRAMES + 1), ("b", FRAMES)])["b"]
    place = f"mfcc, ñ/raw.ark:{at}"
    lines = f"\ufeffb {place}\r\n\r\nrows\t{place}[1:2]\r\nboth {place}[0:0,1:2]\r\n"
    index = Index(write(tmp_path / "data/train/feats.scp", lines))
    found = map(index.features, ["b", "rows", "both"])
    assert [f.tolist() for f in found] == [FRAMES.tolist(), FRAMES[1:3].tolist(), [[1, 2]]]


@pytest.mark.parametrize(
    "place", ["touch ran |", "touch ran |[0:1]", "| touch ran", "-", "x.ark:3"]
)
def test_no_line_runs_a_command(tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "touch ran |", "a file of that name")
    with pytest.raises(HybridError, match=r"feats\.scp:1: "):
        Index(write(tmp_path / "feats.scp", f"a {place}\n")).features("a")
    assert not (tmp_path / "ran").exists()


def test_damage_is_an_error_of_its_own_utterance(tmp_path):
    offsets = write_features(tmp_path / "f", [("a", FRAMES), ("b", FRAMES)])
    scp = write(tmp_path / "f.scp", "".join(f"{key} f.ark:{n}\n" for key, n in offsets.items()))
    whole, at = (tmp_path / "f.ark").read_bytes(), offsets["b"] + 6
    sized = (whole[:at] + struct.pack("<i", rows) + whole[at + 4 :] for rows in (-1, 2**31 - 1))
    for damaged in (*sized, *(whole[:end] for end in range(offsets["b"], len(whole), 5))):
        (tmp_path / "f.ark").write_bytes(damaged)
        assert np.array_equal(Index(scp).features("a"), FRAMES)
        with pytest.raises(HybridError):
            Index(scp).features("b")


def test_labels_come_back_and_cut_archives_are_refused(tmp_path):
    rng = random.Random(0)
    labels = {f"u{n}": [rng.randrange(300) for _ in range(n)] for n in range(9)}
    write_labels(tmp_path / "l", ((key, np.array(row, int)) for key, row in labels.items()))
    assert {key: row.tolist() for key, row in read_labels(tmp_path / "l.ark").items()} == labels
    whole = (tmp_path / "l.ark").read_bytes()
    for name, data in ("cut.ark", whole[:-3]), ("cut.gz", gzip.compress(whole)[:-9]):
        (tmp_path / name).write_bytes(data)
        with pytest.raises(HybridError, match="damaged"):
            read_labels(tmp_path / name)


@pytest.mark.parametrize("ids", ["2 1 5 9 8 11 10 10 11 13 12", "1 2 5 8 9 10 10 11 11 12 13"])
def test_phones_of_an_alignment_with_loops_last_or_first(tmp_path, ids):
    folder = write_system(tmp_path)
    write(folder / "ali.ark", f"u {ids} \n")
    assert read_phone_alignments(folder) == {"u": [("SIL", 5), ("a", 3), ("a", 1), ("b", 2)]}
    write(folder / "ali.ark", "u 2 14 \n")
    with pytest.raises(HybridError, match="not aligned by"):
        read_phone_alignments(folder)
