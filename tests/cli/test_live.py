import json
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from hybrid import Dialer, HybridError
from hybrid.cli.asterisk import _use_own_home
from hybrid.cli.live import from_microphone
from tests.calls import NAME, PLAIN, STRINGS, pcm, quiet
from tests.support import refusal, write, write_wav

AUDIO, NUMBER = STRINGS[0]
COMMAND = sys.executable, "-m", "hybrid"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


@pytest.mark.parametrize("has_header", [True, False])
def test_standard_input_gives_each_request_while_it_is_still_open(has_header, tmp_path):
    request = np.append(pcm(AUDIO, 16000), quiet(3, 16000))
    # As arecord writes it: the header announces more than will ever come.
    header = write_wav(tmp_path / "a.wav", request[:0], 16000).read_bytes()[:40] + b"\0\0\0\x80"
    options = [] if has_header else ["--rate", "16000", "--patience", "60"]
    with subprocess.Popen([*COMMAND, "dial", "-", "--json", *options], **PIPES) as process:
        process.stdin.write(header * has_header)
        for _ in range(2):
            process.stdin.write(request.tobytes())
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["number"] == NUMBER
        assert process.communicate()[0] == b""
    assert process.returncode == 0


def test_bare_samples_need_their_rate():
    assert "need their --rate" in refusal("dial", "-", input="\0" * 8000)


def test_the_microphone_gives_one_request_and_is_closed(monkeypatch):
    events = []

    @contextmanager
    def device(callback, **_):
        for chunk in np.array_split(np.append(pcm(AUDIO, 44100), quiet(3, 44100)), 99):
            callback(chunk.data, len(chunk), None, None)
        yield SimpleNamespace(samplerate=44100.0)
        events.append("closed")

    def absent(**_):
        raise KeyError("no device")

    module = SimpleNamespace(RawInputStream=device, PortAudioError=KeyError)
    monkeypatch.setitem(sys.modules, "sounddevice", module)
    dialer = Dialer()
    assert (from_microphone(dialer, None).number, events) == (NUMBER, ["closed"])
    monkeypatch.setattr("hybrid.microphone.LONGEST_WAIT", 0)
    module.RawInputStream = lambda **_: device(lambda *_: None)
    with pytest.raises(HybridError, match="still plugged in"):
        from_microphone(dialer, None)
    module.RawInputStream = absent
    with pytest.raises(HybridError, match="is there a microphone"):
        from_microphone(dialer, None)


def eagi(samples, *arguments):
    """The variables and the log. As in Asterisk, the audio stays open, and may just stop."""
    (reader, writer), variables = os.pipe(), {"HYBRID_NUMBER": "from the attempt before"}
    command = ["bash", "-c", f'exec "$@" 3<&{reader}', "-", *COMMAND, "eagi", *map(str, arguments)]
    with subprocess.Popen(command, pass_fds=[reader], bufsize=0, **PIPES) as process:
        process.stdin.write(b"agi_request: hybrid\nagi_enhanced: 1.0\nagi_callerid: \xf1\n\n")
        os.write(writer, samples.tobytes())
        for line in process.stdout:
            match shlex.split(line.decode()):
                case ["SET", "VARIABLE", name, value]:
                    variables[name] = value
                case words:
                    verb, variables["log"], level = words
                    assert (verb, level) == ("VERBOSE", "0")
            process.stdin.write(b"200 result=1\n")
    os.close(reader)
    os.close(writer)
    return {name.removeprefix("HYBRID_").lower(): value for name, value in variables.items()}


def test_eagi_sets_variables_and_names_stay_text(tmp_path):
    name = f'{NAME} ("jefa" \\ ${{X}})'
    card = f"FN:{name.replace(chr(92), 2 * chr(92))}\nTEL:55 1234 5678 ext. 12"
    book = write(tmp_path / "a.vcf", f"BEGIN:VCARD\nVERSION:3.0\n{card}\nEND:VCARD\n")
    found = eagi(pcm(PLAIN), "--contacts", book)
    assert float(found.pop("confidence")) > 0.8
    assert found.pop("text").endswith(NAME)
    assert found == {"status": "match", "number": "5512345678", "extension": "12", "contact": name}


def test_eagi_dials_no_outside_number_and_leaves_nothing_stale():
    found = eagi(np.append(pcm(AUDIO), quiet(3)))
    assert (found["status"], found["number"]) == ("no-match", "")
    assert found["text"]
    found = eagi(quiet(0), "--contacts", "absent.csv")
    assert (found["status"], found["number"]) == ("error", "")
    assert "absent.csv" in found["log"]


def test_eagi_drops_a_home_that_it_cannot_write_in(monkeypatch, tmp_path):
    for home, kept in (tmp_path, str(tmp_path)), (tmp_path / "absent", None):
        monkeypatch.setenv("HOME", str(home))
        _use_own_home()
        assert os.environ.get("HOME") == kept
