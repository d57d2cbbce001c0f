"""The shipped model on the embedded corpus, whose voices it knows: of function, not of accuracy."""

from itertools import pairwise

import numpy as np
import pytest

from hybrid import Contact, Dialer, HybridError, Phone, Recognizer
from hybrid.audio import resample
from hybrid.dialing.graph import NUMBER
from hybrid.dialing.meaning import Interpreter, Sentence
from hybrid.dialing.policy import Policy
from hybrid.features.live import FbankStream, Pcm
from hybrid.features.spectral import fbank
from hybrid.settings import FeatureOptions
from hybrid.transcript import Word
from tests.calls import AT_WORK, DIGIT, NAME, PHONES, PLAIN, WORKER, digits, pcm, quiet, said
from tests.support import write, write_wav

TEN_DIGITS = [(a, digits(w)) for a, w in said(rf"[a-zú ]*? ((?:(?:{DIGIT}) ){{9}}(?:{DIGIT}))")]


@pytest.fixture(scope="module")
def dialer():
    return Dialer([Contact(NAME, PHONES[:1])], region="MX")


def finals(stream, samples, size=3200):
    """Each with the second when it came. `size` is in bytes."""
    data = samples.tobytes()
    chunks = (data[start : start + size] for start in range(0, len(data), size))
    return [(final, stream.seconds) for chunk in chunks for final in stream.feed(chunk)]


def delay(dialer, samples):
    (call, at), *_ = finals(dialer.stream(), np.append(samples, quiet(3)), size=320)
    assert call.status == "match"
    return at - call.words[-1].end


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_frames_are_those_of_the_whole(rate):
    rng, options = np.random.default_rng(rate), FeatureOptions(8000, mel_bins=40)
    samples = rng.integers(-9, 9, 9 * rate, np.int16)  # faint, and longer than the dither
    data, reader, stream = samples.tobytes(), Pcm(), FbankStream(options, rate)
    cuts = [0, *sorted(rng.integers(len(data), size=200)), None]
    parts = [reader.samples(data[a:b]) for a, b in pairwise(cuts)]
    frames = [stream.feed(part, part is parts[-1]) for part in parts]
    whole = fbank(resample(samples / np.float32(32768), rate, 8000), options)
    np.testing.assert_array_equal(np.concatenate(frames), whole)


@pytest.mark.parametrize("rate", [8000, 16000.0])
@pytest.mark.parametrize("audio", [PLAIN, TEN_DIGITS[0][0]], ids=["name", "number"])
def test_any_chunks_give_the_call_of_the_file(dialer, audio, rate):
    for samples in (pcm(audio, rate), np.append(pcm(audio, rate), quiet(3, rate))):
        expected = dialer.dial(samples, rate)
        assert expected.status == "match"
        for size in (77, 3200, 10**7):
            stream = dialer.stream(rate)
            calls = [call for call, _ in finals(stream, samples, size)] or [stream.finish()]
            assert calls == [expected]


def test_partial_words_grow_into_the_result(dialer):
    stream, partials = dialer.stream(), []
    for chunk in np.array_split(np.append(pcm(PLAIN), quiet(3)), 50):
        if calls := stream.feed(chunk):
            break
        partials.append(stream.partial)
    assert partials[-1] == calls[0].words
    assert {len(words) for words in partials} >= {0, 2, 4}
    assert stream.partial == []


def test_a_full_name_ends_soon_and_one_that_may_go_on_does_not(dialer):
    assert delay(dialer, pcm(PLAIN)) < 0.7
    longer = Contact(f"{NAME} Soto", (Phone("5533333333"),))
    for contacts in ([Contact(NAME, PHONES)], [Contact(NAME, PHONES[:1]), longer]):
        assert 2 < delay(Dialer(contacts), pcm(PLAIN)) < 2.5


def test_a_number_ends_soon_only_if_the_region_has_none_longer(dialer):
    unassigned, samples = (pcm(audio) for audio, _ in TEN_DIGITS[:2])
    assert delay(dialer, samples) < 0.7
    assert delay(dialer, unassigned) > 2
    assert delay(Dialer(), samples) > 2


@pytest.mark.parametrize(
    ("region", "text", "is_closed"),
    [
        ("MX", "cincuenta y cinco doce doce doce doce", True),
        ("MX", "cincuenta y cinco doce doce doce setenta", False),
        ("MX", "cero uno cincuenta y cinco doce doce doce", False),  # an old prefix
        ("MX", "ochocientos doce doce doce tres", False),  # as 812, it lacks two digits
        ("CO", "trescientos diez doce doce doce tres", True),
        ("AR", "once veintitrés doce doce doce", True),
        ("US", "uno veintiuno veintidós doce doce tres", False),
        ("ES", "seis doce doce doce doce", True),
    ],
)
def test_a_number_is_over_once_no_reading_of_it_can_go_on(region, text, is_closed):
    words = [Word(word, n, n + 1) for n, word in enumerate(text.split())]
    interpreter = Interpreter([], set(), None, None, Policy(region, None))
    assert interpreter.is_closed(Sentence(words, NUMBER, slice(0, len(words)), set())) == is_closed


def test_a_pause_before_the_kind_of_number_dials_no_other_kind():
    dialer, samples = Dialer([Contact(WORKER, PHONES)]), pcm(AT_WORK)
    for word in dialer.dial(AT_WORK).words[-3:-1]:
        paused = np.insert(samples, round(word.end * 8000), quiet(1))
        (call, _), *_ = finals(dialer.stream(), np.append(paused, quiet(3)))
        assert call.number == PHONES[1].dial_string


def test_a_name_that_may_be_a_lead_in_does_not_end_soon(dialer, tmp_path):
    lead_in = dialer.dial(PLAIN).text.removesuffix(NAME)
    grammar = f"public <a> = {lead_in} (<contacto> | {NAME} de <contacto>);"
    dialer = Dialer([Contact(NAME, PHONES[:1])], grammar=write(tmp_path / "a.jsgf", grammar))
    assert delay(dialer, pcm(PLAIN)) > 2


def test_a_pause_does_not_cut_a_number_short(dialer):
    (audio, number), samples = TEN_DIGITS[0], pcm(TEN_DIGITS[0][0])
    for word in dialer.dial(audio).words[-7:-1:2]:
        paused = np.insert(samples, round(word.end * 8000), quiet(1.6))
        (call, _), *_ = finals(dialer.stream(), np.append(paused, quiet(3)))
        assert call.number == number


def test_utterances_follow_each_other_on_one_clock(dialer):
    stream, once = dialer.stream(), np.append(pcm(PLAIN), quiet(4))[: 6 * 8000]
    calls = [call for call, _ in finals(stream, np.tile(once, 3))]
    assert stream.finish().status == "no-input"
    calls += [call for call, _ in finals(stream, once)]
    assert {call.number for call in calls} == {PHONES[0].number}
    ends = [call.words[-1].end - calls[0].words[-1].end for call in calls]
    assert ends == pytest.approx([0, 6, 12, 18], abs=0.05)


def test_silence_is_no_input_when_patience_ends(dialer):
    heard = finals(dialer.stream(patience=2), quiet(5), size=320)
    assert [call.status for call, _ in heard] == ["no-input"] * 2
    assert [at for _, at in heard] == pytest.approx([2.3, 4.3], abs=0.05)
    late = np.concatenate([quiet(29), pcm(PLAIN), quiet(1)])
    assert [call.status for call, _ in finals(dialer.stream(patience=60), late)] == ["match"]
    assert dialer.stream().finish().status == "no-input"


def test_neither_part_of_a_request_that_is_cut_for_length_is_dialled():
    audio, _ = said(rf"((?:(?:{DIGIT}) ?){{6,}})")[0]
    endless = np.append(np.resize(pcm(audio), 34 * 8000), quiet(3))
    calls = [call for call, _ in finals(Dialer(threshold=0).stream(), endless, size=10**5)]
    assert [(call.status, bool(call.text)) for call in calls] == [("no-match", True)] * 2


@pytest.mark.parametrize(("ending", "is_quick"), [("", True), ("[por favor]", False)])
def test_a_recogniser_streams_the_transcript_of_the_file(dialer, tmp_path, ending, is_quick):
    text, samples = dialer.dial(PLAIN).text, np.append(pcm(PLAIN), quiet(3))
    recognizer = Recognizer(
        "es", write(tmp_path / "a.jsgf", f"public <a> = ({text} | no) {ending};")
    )
    expected = recognizer.transcribe(write_wav(tmp_path / "a.wav", samples / 32768))
    assert expected.text == text
    for size in (501, 3200):
        ((found, at),) = finals(recognizer.stream(), samples, size)
        assert found.utterances == expected.utterances
        assert [(each.text, each.probability) for each in found.alternatives] == [
            (each.text, pytest.approx(each.probability)) for each in expected.alternatives
        ]
        assert (at - found.words[-1].end < 1) == is_quick


def test_phrases_are_heard_in_any_order_and_other_speech_is_marked():
    *_, first, second, third = NAME.split()
    recognizer = Recognizer("es")
    listed = recognizer.with_phrases([f"{third} {second}", "[unk]", first.title(), "adiós"])
    ((found, _),) = finals(listed.stream(), np.append(pcm(PLAIN), quiet(3)))
    assert found.text == found.alternatives[0].text == f"[unk] {NAME}"
    with pytest.raises(HybridError, match='cannot pronounce "5"'):
        recognizer.with_phrases(["5"])


def test_what_cannot_stream_is_refused(dialer, finished_run):
    for system in ("tri1", "cnn"):
        with pytest.raises(HybridError, match="needs whole utterances"):
            Recognizer(finished_run[0] / system).stream()
    for options, message in (({"rate": 0}, "rate is 0"), ({"patience": 0}, "above zero")):
        with pytest.raises(HybridError, match=message):
            dialer.stream(**options)
    with pytest.raises(HybridError, match="one channel"):
        dialer.stream().feed(np.zeros((9, 2)))
