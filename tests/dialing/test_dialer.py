"""The shipped model on the embedded corpus, whose voices it knows: of function, not of accuracy."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hybrid import Contact, Dialer, HybridError, Phone
from hybrid.audio import read_audio, resample
from hybrid.dialing import cache
from hybrid.dialing.addressbook import read_contacts
from hybrid.graph import hclg
from hybrid.lang.jsgf import read_jsgf
from hybrid.model import SHIPPED
from tests.calls import AT_WORK, DIGIT, NAME, PHONES, PLAIN, STRINGS, WORKER, digits, said
from tests.support import hybrid, refusal, write, write_wav


@pytest.fixture(scope="module")
def dialer():
    others = [Contact(name, (Phone("5500000000"),)) for name in ("Xóchitl Zúñiga", "Brayan Pech")]
    return Dialer([Contact(NAME.title(), PHONES), Contact(WORKER.upper(), PHONES[1:]), *others])


def test_digits_are_dialled_as_said_from_any_thread(dialer):
    with ThreadPoolExecutor(4) as pool:
        calls = list(pool.map(dialer.dial, [audio for audio, _ in STRINGS]))
    assert [call.number for call in calls] == [number for _, number in STRINGS] != []
    assert calls[0] == dialer.dial(STRINGS[0][0])


def test_a_name_gives_its_usual_number_or_the_one_asked_for(dialer):
    call = dialer.dial(PLAIN)
    assert (call.status, call.contact, call.label) == ("match", NAME.title(), "celular")
    assert call.number == "5511111111"
    assert 0.8 < call.confidence <= 1
    assert Dialer([Contact(WORKER, PHONES)]).dial(AT_WORK).number == "5522222222,12"


def test_a_number_that_the_contact_lacks_is_not_replaced_by_another():
    call = Dialer([Contact(WORKER, PHONES[:1])], threshold=0).dial(AT_WORK)
    assert (call.status, call.number) == ("no-match", None)
    assert WORKER in call.text


def test_places_in_names_are_kinds_of_number(tmp_path):
    rows = f"{WORKER},5510000001\n{WORKER} (Trabajo),5510000002\nPizza Casa,5510000003\n"
    sheet = write(tmp_path / "a.csv", rows + "Luis Casa,5510000004\nLuis Cel,5510000005\n")
    assert Dialer(sheet).dial(AT_WORK).number == "5510000002"
    usual = {c.name: c.phones_for(None)[0].number for c in read_contacts(sheet).contacts}
    assert usual == {WORKER: "5510000001", "Pizza Casa": "5510000003", "Luis": "5510000005"}


@pytest.mark.parametrize("threshold", [0, 0.8])
def test_homophones_tie_at_any_threshold(threshold):
    twin = re.sub("[sz]", lambda s: "sz"[s[0] == "s"], NAME).upper()
    contacts = [Contact(NAME, PHONES), Contact(twin, (Phone("5533333333"),))]
    call = Dialer(contacts, threshold=threshold).dial(PLAIN)
    assert (call.status, call.number) == ("ambiguous", None)
    assert {candidate.contact for candidate in call.alternatives} == {NAME, twin}


def test_strangers_and_backward_speech_are_not_dialled(dialer):
    files = [
        audio for audio, name in said(r".* (?:a|con) (\w+ \w+) ?.*") if name not in NAME + WORKER
    ]
    calls = [dialer.dial(audio) for audio in files]
    calls += [dialer.dial(read_audio(audio)[0][::-1], 48000) for audio in files[:10]]
    assert len(calls) > 20
    assert {call.number for call in calls} == {None}


@pytest.mark.parametrize(("seconds", "level"), [(0, 0), (0.01, 0.1), (3, 0), (3, 0.1)])
def test_no_input(dialer, seconds, level, tmp_path):
    hiss = np.random.default_rng(0).normal(0, level, int(8000 * seconds))
    assert dialer.dial(write_wav(tmp_path / "a.wav", hiss)).status == "no-input"


def test_long_pauses_other_rates_and_integer_samples(dialer):
    (first, a), (second, b) = [
        (audio, digits(w)) for audio, w in said(rf"((?:(?:{DIGIT}) ?)+)")[:2]
    ]
    parts = [resample(*read_audio(audio), 22050) for audio in (first, second)]
    samples = np.concatenate([parts[0], np.zeros(35 * 22050), parts[1]])
    call = dialer.dial((samples * 3000).astype(np.int16), 22050)
    assert call.number == a + b
    assert call.words[len(a)].start - call.words[len(a) - 1].end == pytest.approx(35.7, abs=1)


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [
        (np.zeros(9), None, "its rate"),
        (np.full(9, 3000.0), 8000, "scale them"),
        (np.zeros((9, 2)), 8000, "one channel"),
        (np.zeros(10**6), 8000, "lasts"),
    ],
)
def test_bad_samples(dialer, samples, rate, message):
    with pytest.raises(HybridError, match=message):
        dialer.dial(samples, rate)


def test_what_is_forbidden_or_impossible_is_heard_but_not_dialled():
    audio, number = STRINGS[0]
    for options in ({"region": "MX"}, {"allow": "contacts"}, {"allow": "extensions"}):
        call = Dialer([Contact(NAME, PHONES)], **options).dial(audio)
        assert (call.status, call.number) == ("no-match", None)
        assert digits(" ".join(call.text.split()[-len(number) :])) == number
    assert Dialer([Contact(NAME, PHONES)], allow="numbers").dial(PLAIN).number is None


def test_own_grammar_and_pronunciations(tmp_path):
    opening = Dialer([Contact(NAME, PHONES)]).dial(PLAIN).text.removesuffix(NAME)
    grammar = write(
        tmp_path / "a.jsgf", f"public <a> = {opening.upper()} <contacto> {{work}} | <numero>;"
    )
    overrides = write(tmp_path / "names.txt", f"Jefazo = {NAME}\n")
    dialer = Dialer([Contact("Jefazo", PHONES)], grammar=grammar, pronunciations=overrides)
    assert dialer.dial(PLAIN).number == "5522222222,12"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("hola", "nothing can be dialled"),
        ("<número>+", "only once"),
        ("<contacto> o <número>", "only once"),
        ("<número> {fax}", "not {fax}"),
        ("<contacto>", "none were given"),
        ("55 <número>", 'a.jsgf:1: cannot pronounce "55"'),
    ],
)
def test_bad_grammars(rule, message, tmp_path):
    with pytest.raises(HybridError, match=message):
        Dialer(grammar=write(tmp_path / "a.jsgf", f"public <a> = {rule};"))


def test_the_cache_is_used_but_never_stale_or_needed(tmp_path, monkeypatch):
    built, build = [], hclg.grammar_hclg
    monkeypatch.setattr(hclg, "grammar_hclg", lambda *given: built.append(1) or build(*given))
    monkeypatch.setattr(cache, "user_cache_path", lambda name: tmp_path)
    Dialer([Contact(NAME, PHONES)])
    assert Dialer([Contact(NAME, (Phone("911"),))]).dial(PLAIN).number == "911"
    assert len(built) == 1
    (file,) = (tmp_path / "graphs").iterdir()
    assert file.parent.stat().st_mode & 0o077 == 0
    file.write_bytes(file.read_bytes()[:500])
    assert Dialer([Contact(NAME, PHONES)]).dial(PLAIN).status == "match"
    assert Dialer([Contact("Ana Paz", PHONES)]).dial(PLAIN).status == "no-match"
    assert len(built) == 3


def test_a_cached_grammar_is_the_one_compiled(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "user_cache_path", lambda name: tmp_path)
    file = write(tmp_path / "a.jsgf", "public <a> = (/3/ sí | /7/ <contacto> {cell})+;")
    compiled = cache.cached_grammar(file, lambda: read_jsgf(file, ["contacto"], tags=True))
    assert repr(cache.cached_grammar(file, pytest.fail)) == repr(compiled)
    write(file, "public <a> = no;")
    assert cache.cached_grammar(file, lambda: read_jsgf(file)) != compiled


@pytest.mark.parametrize("system", ["tri3", "cnn"])
def test_a_model_of_the_recipe_dials_too(system, finished_run, capsys):
    dialer = Dialer(model=finished_run[0] / system, threshold=0)
    calls = [(dialer.dial(audio), number) for audio, number in STRINGS]
    assert np.mean([call.number == number for call, number in calls]) >= 0.5
    assert all(0 <= call.confidence <= 1 for call, _ in calls)
    assert "not calibrated" in capsys.readouterr().err


def test_the_command(tmp_path):
    card = f"BEGIN:VCARD\nVERSION:3.0\nFN:{NAME}\nTEL;TYPE=CELL:55 1234 5678\nEND:VCARD\n"
    contacts = write(tmp_path / "a.vcf", card)
    printed = hybrid("dial", PLAIN, "--contacts", contacts).stdout
    assert re.fullmatch(rf"{NAME} \(celular\)  5512345678  [01]\.\d\d\n", printed)
    assert "5512345678 (celular)" in hybrid("contacts", contacts).stdout

    done = hybrid("dial", "absent.wav", STRINGS[0][0], "--json", check=False)
    line = json.loads(done.stdout)
    assert (done.returncode, line["status"], line["number"]) == (1, "match", STRINGS[0][1])
    assert {"file", "text", "contact", "confidence", "words", "alternatives"} <= line.keys()


def test_evaluate(tmp_path):
    (right, number), (wrong, _) = STRINGS[:2]
    write(tmp_path / "broken.wav", "not audio")
    rows = (
        f"{right};{number[:3]} {number[3:]};\n{wrong};5599999999;ojo\n{PLAIN};;\nbroken.wav;123\n"
    )
    printed = hybrid("evaluate", write(tmp_path / "a.csv", f"audio;número;notas\n{rows}")).stdout
    (row,) = [line for line in printed.splitlines() if line.startswith("0.") and "*" in line]
    assert row.split()[2:] == ["2", "50.0%", "1", "25.0%", "1", "25.0%", "50.0%"]
    assert re.search(rf"wrong +.*{wrong.name}: wanted 5599999999.*\n +rejected .*broken", printed)
    assert "a.csv:2: there is no audio" in refusal(
        "evaluate", write(tmp_path / "a.csv", "a,b\nc.wav,123")
    )


def test_the_shipped_models_are_small_and_need_no_torch_and_report_to_nobody(tmp_path):
    assert sum(file.stat().st_size for file in SHIPPED.rglob("*") if file.is_file()) <= 3_000_000
    code = "import hybrid, sys; hybrid.Dialer().dial(sys.argv[1]); print(*sys.modules)"
    plain = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    plain |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    modules = subprocess.check_output([sys.executable, "-c", code, PLAIN], env=plain).split()
    assert b"torch" not in modules
    assert [path.name for path in tmp_path.iterdir()] == ["hybrid"]  # and no queue of telemetry
