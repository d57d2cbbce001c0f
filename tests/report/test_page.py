import csv
import io
import re
import shutil
from base64 import b64decode
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import av
import numpy as np
import pytest

from hybrid.cli.commands import build_parser
from hybrid.corpus.utterance import Clip, Utterance
from hybrid.report.blocks import Table
from hybrid.report.canvas import Axis
from hybrid.report.page import render
from hybrid.report.series import Series
from hybrid.report.sound import spectrogram
from hybrid.report.study import Excerpt, Output, Study, System, Trial
from hybrid.report.table import SystemResult, table_lines
from hybrid.report.wer import Errors
from hybrid.transcript import Word

AWKWARD = ["<script>alert(1)</script>", '"><img/src=x>', "$x^2$", "谢谢", "=1+1", "{{7*7}}", "&lt;"]
RATE = 8000


def tone(hertz, seconds):
    return (0.5 * np.sin(2 * np.pi * hertz * np.arange(seconds * RATE) / RATE)).astype("f4")


def trial_of(name, speakers, systems, wrong=0.3):
    """Each system leaves out some words, and hears "oops" for others."""
    rng = np.random.default_rng(0)
    names = [f"{AWKWARD[n % len(AWKWARD)]}_voice{n}\x01" for n in range(speakers)]
    utterances = [
        Utterance(f"{who}/take{k}", who, "", Clip("/home/a.wav"), " ".join(rng.choice(AWKWARD, 6)))
        for who in names
        for k in range(2)
    ]
    said, outputs = [utterance.text.split() for utterance in utterances], []
    for n in range(systems):
        odds = wrong / (1 + n / 4) / 2
        heard = [
            ["oops" if rng.random() < odds else w for w in words if rng.random() >= odds]
            for words in said
        ]
        errors, family = Errors.between(said, heard), "nnet" if n >= systems / 2 else "gmm"
        result = SystemResult(f"system{n}", family, errors, errors, 3.0 * n)
        outputs.append(Output(result, heard, 1 + n / 9, 0.5 + n % 4))
    trial = Trial(name, utterances, 600, outputs)
    tiers = {"said": [Word(word, k / 4, (k + 1) / 4) for k, word in enumerate(AWKWARD)]}
    sounds = Excerpt(tone(1000, 2), RATE, tiers), None, Excerpt(np.zeros(1, "f4"), RATE)
    return replace(trial, excerpts=dict(zip(trial.worst(), sounds, strict=False)))


def study_of(speakers=12, systems=4, sets=("test",), wrong=0.3):
    trials = [trial_of(name, speakers, systems, wrong) for name in sets]
    curve = [3.0, 2.0, float("nan"), 1.5]
    return Study(
        corpus="<b>folder_of_voices",
        note="Made <i>up</i>.",
        private=False,
        trials=trials,
        systems=[System(r.name, r.family, curve, {"States": 9}) for r in trials[0].results],
        sets=[{"Set": "train", "Minutes": None}],
        settings={"Sample rate": "8000 Hz"},
        checks=[f"unknown words: {AWKWARD[0]}"],
        misfits=[{"Utterance": "take9", "Text": AWKWARD[1]}],
    )


def downloads(page):
    links = re.findall(r'download="([^"]+)" href="data:[^"]*base64,([^"]+)"', page)
    return {name: b64decode(contents) for name, contents in links}


def rows_in(contents, **dialect):
    return list(csv.reader(io.StringIO(contents.decode("utf-8-sig"), newline=""), **dialect))


def test_the_page_gives_the_printed_tables_figures_and_verdict():
    study = study_of()
    (trial,) = study.trials
    page, printed = render(study), list(table_lines(trial.results, trial.speakers))
    assert all(line in unescape(page) for line in printed[-3:])
    _, *rows = rows_in(downloads(page)["wer-test.csv"])
    for (name, _, wer, low, high, _), line in zip(rows, printed[1:5], strict=True):
        assert line.startswith(name)
        assert f"{float(wer):.2f}  [{float(low):.1f}, {float(high):.1f}]" in line


def test_a_rate_that_the_first_system_lacks_still_has_its_heading():
    study = study_of(systems=2)
    (trial,) = study.trials
    trial.results[1].finer["per"] = trial.results[1].test
    assert next(table_lines(trial.results, trial.speakers)).endswith("test PER")
    assert "The phone error rate (PER)" in render(study)


def test_the_command_that_the_page_names_makes_it_private():
    _, *words = re.search("<code>(.*?)</code>", render(study_of(systems=1)))[1].split()
    assert vars(build_parser().parse_args(words))["report.private"]


def test_planted_errors_are_counted_by_kind_and_by_speaker():
    said, heard = ["a b c", "a b", "d"], [["a", "x", "c"], ["b"], ["d", "y", "y"]]
    utterances = [Utterance(t, s, "", Clip(), t) for t, s in zip(said, "ppq", strict=True)]
    errors = Errors.between([text.split() for text in said], heard)
    output = Output(SystemResult("mono", "gmm", errors, errors, 1), heard, 1, 1)
    trial = Trial("test", utterances, 9, [output])
    files = downloads(render(replace(study_of(), trials=[trial])))
    assert rows_in(files["errors-test.csv"])[1] == ["mono", "1", "1", "2", "4"]
    assert rows_in(files["speakers-test.csv"])[1:] == [["q", "1", "200.0"], ["p", "5", "40.0"]]
    assert rows_in(files["confusions-test.csv"])[1:] == [
        ["", "y", "insertion", "2", ""],
        ["b", "x", "substitution", "1", "2"],
        ["a", "", "deletion", "1", "2"],
    ]
    assert trial.worst() == [2, 1, 0]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_of_a_csv_is_a_formula_however_it_is_split(delimiter):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list('=+-@;,"\t\n\r a'), 5)) for _ in range(2000)]
    contents = Table("", "", [{"=": text, "b": text} for text in texts]).csv()
    cells = [cell for row in rows_in(contents, delimiter=delimiter) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_a_csv_keeps_ordinary_text_and_negative_numbers():
    contents = Table("", "", [{"a": 'Muñoz-"Gil", Ana', "b": -1.5}]).csv()
    assert rows_in(contents) == [["a", "b"], ['Muñoz-"Gil", Ana', "-1.5"]]


def test_a_private_page_holds_nothing_of_the_speech():
    def found(study):
        page = render(study)
        whole = unescape(page + b"".join(downloads(page).values()).decode())
        whole = re.sub(r"base64,[\w+/=]+", "", whole)
        return [secret for secret in secrets if secret in whole]

    secrets = [*AWKWARD[:-1], "oops", "_voice", "take", "data:audio", "data:image/jpeg"]
    assert found(study_of()) == secrets
    assert found(replace(study_of(), private=True)) == []


@pytest.mark.parametrize(
    "shape",
    [
        {"speakers": 1, "systems": 1},
        {"wrong": 0},
        {"speakers": 2000, "systems": 2},
        {"systems": 30, "sets": ("clean", "<noisy>")},
    ],
)
def test_any_size_gives_a_small_page_of_sound_plots(shape):
    page = render(study_of(**shape))
    assert len(page) < 2e6
    for name, contents in downloads(page).items():
        if name.endswith(".svg"):
            assert float(ElementTree.fromstring(contents).get("height")) < 900
            assert not re.search(rb'[",](nan|inf)|width="-', contents)
        elif name.startswith("speakers"):
            assert len(rows_in(contents)) == 1 + shape.get("speakers", 12)


@pytest.mark.parametrize("values", [(2, 4), (0.25,), ("max", AWKWARD[0]), (1, "[1, 2]"), ("",)])
@pytest.mark.parametrize("lines", [1, 30])
def test_a_sweep_of_any_values_is_plotted_with_its_means_and_ranges(values, lines):
    points = {f"net{n}": {value: [n, n + 1.0, n + 5.0] for value in values} for n in range(lines)}
    files = downloads(render(replace(study_of(1, 1), sweeps=[Series("T", "pool", "PER", points)])))
    assert [
        (row[3], row[4], *map(float, row[5:])) for row in rows_in(files["experiments.csv"])[1:]
    ] == [(f"net{n}", str(value), n + 2, n, n + 5) for n in range(lines) for value in values]
    (plot,) = (ElementTree.fromstring(file) for name, file in files.items() if "pool" in name)
    texts = [text for text in plot.findall("{*}text") if text.text.startswith("net")]
    assert len(texts) >= lines
    assert all(float(text.get("y")) < float(plot.get("height")) for text in texts)


def test_ticks_are_few_and_cover_the_values():
    rng = np.random.default_rng(0)
    for low, high in np.sort(rng.normal(size=(300, 2)) * 10.0 ** rng.integers(-3, 6, (300, 1))):
        ticks = Axis.covering(low, high, 0, 400).ticks
        assert ticks[0] <= low < high <= ticks[-1]
        assert len(ticks) <= 10


def test_a_spectrogram_shows_tones_at_their_times_and_pitches():
    svg = spectrogram(Excerpt(np.concatenate([tone(1000, 1), tone(3000, 1)]), RATE))
    with av.open(io.BytesIO(b64decode(re.search('base64,([^"]+)', svg)[1]))) as picture:
        shades = next(picture.decode()).to_ndarray(format="gray")
    hertz = 4000 * (1 - shades.argmin(axis=0) / len(shades))
    assert hertz[[len(hertz) // 4, -len(hertz) // 4]] == pytest.approx([1000, 3000], abs=100)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    """The page, and whatever it has logged, thrown or asked for."""
    path = tmp_path_factory.mktemp("page") / "report.html"
    path.write_bytes(render(study_of(speakers=3, systems=2)).encode())
    page, events = browser.new_page(), []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    own = "data:", path.as_uri()
    page.on("request", lambda request: request.url.startswith(own) or events.append(request))
    page.goto(path.as_uri())
    return page, events


def test_in_a_browser_text_stays_text_and_fits_a_phone(opened):
    page, events = opened
    shown = page.inner_text("body")
    assert all(text in shown for text in [*AWKWARD, "<b>folder_of_voices", "Made <i>up</i>."])
    assert set(AWKWARD) <= set(page.locator("article svg text").all_text_contents()) | {
        *AWKWARD[:2]
    }
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert events == []


def test_in_a_browser_a_click_plays_the_sound(opened):
    page, events = opened
    audio = page.locator("audio").first
    page.locator("article image").first.click(position={"x": 5, "y": 5})
    ending = "audio => audio.ended || new Promise(done => { audio.onended = audio.onerror = done })"
    audio.evaluate(ending)
    assert audio.evaluate("audio => audio.played.end(0)") == pytest.approx(2, abs=0.1)
    assert float(page.locator(".playhead").get_attribute("x")) > 800
    hertz = audio.evaluate("""async audio => {
        const bytes = Uint8Array.from(atob(audio.src.split(",")[1]), c => c.charCodeAt(0));
        const sound = await new AudioContext().decodeAudioData(bytes.buffer);
        const second = sound.getChannelData(0).slice(sound.sampleRate / 2, sound.sampleRate * 1.5);
        return second.filter((x, n) => x > 0 && second[n - 1] <= 0).length;
    }""")
    assert hertz == pytest.approx(1000, abs=2)
    assert events == []


def test_in_a_browser_every_table_and_plot_downloads(opened):
    page, events = opened
    links = page.locator("a.save").all()
    assert len(links) >= page.locator("table, svg").count() > 15
    for link in links:
        page.wait_for_timeout(110)  # Chromium drops downloads beyond ten a second
        with page.expect_download() as started:
            link.click()
        name, contents = started.value.suggested_filename, started.value.path().read_bytes()
        if name.endswith(".svg"):
            assert ElementTree.fromstring(contents).tag == "{http://www.w3.org/2000/svg}svg"
        else:
            assert name.endswith(".csv")
            assert len({len(row) for row in rows_in(contents)}) == 1
    assert events == []
