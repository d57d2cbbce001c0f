from itertools import combinations

import numpy as np
import pytest

from hybrid.features.utterances import Utterances
from hybrid.lang.units import BLANK
from hybrid.nnet.transcribed import Transcribed, rows_for, transcripts_in
from hybrid.settings import FeatureOptions, NetworkOptions

torch = pytest.importorskip("torch")
end_to_end = pytest.importorskip("hybrid.nnet.end_to_end")


def enumerated_loss(moves):
    """Every order of the blanks and the units that ends in a blank."""
    steps, units, totals = len(moves), moves.shape[1] - 1, []
    for places in combinations(range(steps + units - 1), units):
        t = u = total = 0
        for place in range(steps + units):
            is_unit = place in places
            total, t, u = total + moves[t, u, int(is_unit)], t + (not is_unit), u + is_unit
        totals.append(total)
    return -torch.stack(totals).logsumexp(0)


@pytest.mark.parametrize(("steps", "units"), [(1, 0), (1, 3), (4, 0), (2, 5), (5, 4)])
@pytest.mark.parametrize("spread", [1, 100])
def test_the_transducer_loss_and_its_gradient_are_those_of_enumeration(steps, units, spread):
    torch.manual_seed(steps + units)
    moves = (-spread * torch.rand(steps, units + 1, 2)).requires_grad_()
    own, wanted = end_to_end.transducer_loss(moves), enumerated_loss(moves)
    assert own.item() == pytest.approx(wanted.item(), rel=1e-5)
    gradients = (torch.autograd.grad(loss, moves)[0] for loss in (own, wanted))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)


@pytest.mark.parametrize("history", [1, 3])
def test_search_has_the_joint_network_that_was_trained(history):
    torch.manual_seed(0)
    options = NetworkOptions(loss="transducer", width=24, history=history)
    network, units = end_to_end.Transducer(options, 6).eval(), (3, 5, 5, 2)
    encodings, joint = torch.randn(7, 8), network.for_search()
    moves = network.moves(encodings, np.array(units)).detach()
    for u, unit in enumerate((*units, BLANK)):
        own = joint.log_posteriors(encodings.numpy(), joint.after(units[:u]))
        np.testing.assert_allclose(own[:, [BLANK, unit]], moves[:, u], atol=1e-5)


@pytest.mark.parametrize("stride", [2, 3, 4])
def test_a_batch_keeps_each_text_with_its_speech(stride):
    rng = np.random.default_rng(stride)
    lengths = [4, 9, *rng.integers(20, 900, 30)]
    texts = [rng.integers(1, 9, rng.integers(length // stride)) for length in lengths]
    frames = [np.full((length, 40), n, np.float32) for n, length in enumerate(lengths)]
    options = NetworkOptions(1, "convnext", "ctc", subsampling=stride, augment=False)
    speech, seen = Utterances.join(frames, [0] * len(frames)), []
    for fbank, labels in Transcribed(speech, texts, FeatureOptions(), options)(rng):
        assert fbank.shape[1] % (stride * rows_for(fbank.shape[1])) == 0
        steps, found = transcripts_in(labels, stride)
        parts = np.split(fbank[0, :, 0], stride * np.cumsum(steps)[:-1])
        for part, units in zip(parts, found, strict=True):
            (number,) = set(part.astype(int))
            assert units.tolist() == texts[number].tolist()
            assert len(part) >= lengths[number]
            seen.append(number)
    assert sorted(seen) == list(range(len(frames)))
