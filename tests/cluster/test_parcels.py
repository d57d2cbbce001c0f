import numpy as np
import pytest

from hybrid import parallel
from hybrid.errors import HybridError
from hybrid.features import store
from hybrid.features.utterances import Utterances
from hybrid.gmm.mixtures import expand

parcels = pytest.importorskip("hybrid.cluster.parcels")


def test_an_array_is_written_once_and_goes_when_no_longer_used(tmp_path):
    packer, large = parcels.Parcels(tmp_path), np.arange(100_000)
    for number in range(6):
        work = parcels.unpack(packer.pack(lambda n=number: (large[n], expand)))
        assert work() == (number, expand)
    assert large.nbytes < packer.bytes_written < 1.1 * large.nbytes
    for _ in range(parcels.KEPT):
        packer.pack(None)
    assert len(list(tmp_path.iterdir())) == parcels.KEPT


def test_stored_frames_do_not_travel(tmp_path):
    frames = np.random.default_rng(0).standard_normal((20_000, 13), "f4")
    store.save_features(tmp_path, Utterances.join(np.split(frames, 10), [0] * 10))
    (folder := tmp_path / "parcels").mkdir()
    with parallel.using_cluster(pytest.fail):
        features = store.open_features(tmp_path).map(np.negative)
    parcel = (packer := parcels.Parcels(folder)).pack(features)
    assert packer.bytes_written < frames.nbytes / 100
    assert np.array_equal(parcels.unpack(parcel).frames[:], -frames)


def test_a_worker_with_other_code_or_other_files_says_so(tmp_path, monkeypatch):
    parcel = parcels.Parcels(tmp_path).pack(1)
    monkeypatch.setattr(parcels, "_version", lambda: "older")
    with pytest.raises(HybridError, match="another version"):
        parcels.unpack(parcel)
    with pytest.raises(HybridError, match="under the same path"):
        parcels.unpack(tmp_path / "elsewhere")
