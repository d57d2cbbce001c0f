"""The page in Chromium, whose microphone is a file."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from hybrid.dialing.dialer import Dialer
from tests.serve.clients import BY_NAME, NAME, NUMBER, TOKEN, audio_file, silence, speech
from tests.support import write_wav

MARKUP = "<img src=x onerror=alert(1)>" + "w" * 60


@pytest.fixture(scope="module")
def opened(locked, folder):
    """The page at a phone's width, and whatever it has thrown or asked of another site."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    pcm = np.frombuffer(silence(0.6) + speech(BY_NAME) + silence(3), "<i2")
    flags = [
        "--disable-quic",
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
    ]
    flags.append(f"--use-file-for-fake-audio-capture={write_wav(folder / 'mic.wav', pcm / 32768)}")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page, events = browser.new_page(viewport={"width": 360, "height": 700}), []
        url = f"http://127.0.0.1:{locked.port}/"
        for kind in ("pageerror", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.on("request", lambda request: request.url.startswith(url) or events.append(request))
        assert "default-src 'none'" in page.goto(url).headers["content-security-policy"]
        page.get_by_text("This server needs its token.").wait_for()
        page.keyboard.type(TOKEN + "\n")
        page.get_by_text("Press Speak").wait_for()
        yield page, events


def test_speaking_shows_words_and_then_the_number(opened):
    page, events = opened
    page.keyboard.press("Space")
    page.locator("#speak.listening + #words:not(:empty)").wait_for(state="attached")
    page.get_by_text(NUMBER).wait_for()
    assert page.inner_text("#verdict") == f"{NAME} (celular)"
    assert (page.inner_text("#speak"), events) == ("Speak", [])


def test_a_dropped_file_is_dialled_and_names_stay_text(opened, monkeypatch):
    page, events = opened
    dial = Dialer.dial
    monkeypatch.setattr(Dialer, "dial", lambda *given: replace(dial(*given), contact=MARKUP))
    dropped = page.evaluate_handle(
        """(bytes) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "<b>.opus"));
            return transfer;
        }""",
        list(audio_file(BY_NAME).read_bytes()),
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
    page.get_by_text(MARKUP).wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.select_option("#path", "twins")
    page.set_input_files("#file", audio_file(BY_NAME))
    page.get_by_text("Which one?").wait_for()
    assert page.locator("#candidates li").count() == 2
    assert (page.locator("img").count(), events) == (0, [])
