"""Vosk's protocol, as Asterisk and Vosk's own clients speak it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.serve.clients import (
    BY_EXTENSION,
    BY_NAME,
    BY_NUMBER,
    EOF,
    NAME,
    NUMBER,
    PING,
    PONG,
    audio_file,
    silence,
    speech,
)

WORDS = NAME.lower()


def finals(replies):
    return [reply for reply in replies if "partial" not in reply]


def test_a_call_gets_partials_then_what_its_file_would_and_then_a_blank(server):
    pcm = speech(BY_NAME) + silence(1.5)
    with server.call(**{"Sec-WebSocket-Extensions": "permessage-deflate"}) as caller:
        caller.send({"config": {"sample_rate": 8000.0}})
        replies = caller.say(pcm, 3201)
        assert caller.ask(EOF)["text"] == ""
        assert caller.closing_code() == 1000
    (final,) = finals(replies)
    assert {"partial": WORDS} in replies[: replies.index(final)]
    assert (final["text"], final["contact"], final["number"]) == (WORDS, NAME, NUMBER)
    call = server.office.services[""].listener.dial(np.frombuffer(pcm, "<i2"), 8000)
    assert [(w["word"], w["start"]) for w in final["result"]] == [
        (word.word, word.start) for word in call.words
    ]
    assert final["result"][0]["conf"] == pytest.approx(call.confidence, abs=0.02)


@pytest.mark.parametrize(
    ("path", "key", "text"),
    [
        ("/?text=number", BY_NAME, NUMBER),
        ("/?text=number", BY_EXTENSION, "9888"),
        ("/?text=number", BY_NUMBER, "[unk]"),
        ("/open?text=number", BY_NUMBER, "8904112911"),
        ("/open?text=number", BY_NAME, "[unk]"),
        ("/open/?text=number", BY_EXTENSION, "[unk]"),
        ("/twins?text=number", BY_NAME, "[ambiguous]"),
        ("/menu", BY_NAME, WORDS),
        ("/menu?patience=1", None, "[noinput]"),
        ("/?patience=1&content-type=audio/x-raw", None, "[noinput]"),
    ],
)
def test_asterisk_gets_a_text_for_every_outcome(server, path, key, text):
    with server.call(path) as caller:
        assert caller.recognised(speech(key) + silence(3) if key else silence(2)) == text
        caller.hang_up()


def test_speech_outside_a_grammar_is_not_taken_for_silence(server):
    with server.call("/menu") as caller:
        caller.send(speech(BY_NAME)[:12000])
        caller.reply()
        assert caller.ask(EOF)["text"] == "[unk]"


def test_reset_gives_a_final_and_time_runs_on(server):
    with server.call() as caller:
        assert caller.ask(b"") == {"partial": ""}
        caller.ask(silence(1))
        assert caller.ask('{"reset" : 1}')["text"] == "[noinput]"
        caller.send(b"still there?", PING)
        assert caller.frame() == (PONG, b"still there?")
        caller.ask(speech(BY_NAME))
        assert caller.ask(EOF)["result"][0]["start"] >= 1


def test_one_message_gets_one_reply_and_no_final_is_lost(server):
    request = speech(BY_NAME) + silence(1.5)
    with server.call("/?patience=1") as caller:
        assert caller.ask(silence(1.5) + 3 * request)["text"] == WORDS
        last = caller.ask(EOF)
        assert [final["text"] for final in (last, *last["more"])] == [WORDS] * 2
        assert caller.closing_code() == 1000
    with server.call("/menu") as caller:
        assert caller.ask(2 * request)["text"] == f"{WORDS} {WORDS}"


def test_alternatives_have_vosks_shape_and_the_first_is_never_doubtful(server):
    with server.call("/twins?text=number") as caller:
        caller.send({"config": {"max_alternatives": 5, "sample_rate": "16000"}})
        caller.ask(speech(BY_NAME, 16000))
        first, *others = caller.ask(EOF)["alternatives"]
    assert first["text"] == "[ambiguous]"
    assert {other["text"] for other in others} == {"5511111111", "5522222222"}
    assert all(each.keys() >= {"confidence", "result"} for each in (first, *others))


def test_a_phrase_list_takes_the_place_of_the_book(server):
    def heard(phrases, key):
        with server.call() as caller:
            caller.send({"config": {"phrase_list": phrases, "words": 0}})
            reply = caller.ask(speech(key))
            return reply if "error" in reply else caller.ask(EOF)

    phrases = ["marca nueve ocho", "gracias", "[unk]"]
    final = heard(phrases, BY_EXTENSION)
    assert final["text"] == "marca nueve ocho ocho ocho gracias"
    assert not final.keys() & {"result", "number"}
    assert "[unk]" in heard(phrases, BY_NAME)["text"]
    assert "cannot pronounce" in heard(["谢谢"], BY_NAME)["error"]


def test_calls_at_once_do_not_mix(server):
    def number(key):
        with server.call() as caller:
            caller.say(speech(key))
            return caller.ask(EOF)["number"]

    with ThreadPoolExecutor(6) as pool:
        numbers = list(pool.map(number, 2 * [BY_NAME, BY_EXTENSION, BY_NUMBER]))
    assert numbers == 2 * [NUMBER, "9888", "8904112911"]


def test_a_file_is_dialled_as_a_body_or_in_a_form(server):
    sound = audio_file(BY_NAME).read_bytes()
    status, final = server.fetch("/dial", sound)
    assert (status, final["contact"], final["number"]) == (200, NAME, NUMBER)
    head = b'--cut\r\nContent-Disposition: form-data; name="a"; filename="../a"\r\n\r\n'
    kind = {"Content-Type": "multipart/form-data; boundary=cut"}
    assert server.fetch("/dial", head + sound + b"\r\n--cut--\r\n", **kind) == (200, final)
    assert server.fetch("/dial", sound, **kind)[0] == 400
    assert server.fetch("/dial/menu", sound)[1]["text"] == WORDS
    outside = server.fetch("/dial?text=number", audio_file(BY_NUMBER).read_bytes())[1]
    assert (outside["text"], outside["number"], outside["alternatives"]) == ("[unk]", None, [])


@pytest.mark.parametrize("body", [b"", b"#EXTM3U\nbook.csv\n", b"RIFF\0\0\0\0WAVEfmt "])
def test_what_is_not_audio_is_refused_without_a_path(server, body):
    status, reply = server.fetch("/dial", body)
    assert status == 400
    assert reply["error"].startswith("the file: ")
