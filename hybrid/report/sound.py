"""An utterance as a small audio file, and as a spectrogram over its words and phones."""

from io import BytesIO

import av
import numpy as np

from hybrid.arrays import Floats
from hybrid.audio import resample
from hybrid.report.blocks import data_uri
from hybrid.report.canvas import MUTED, RULE, Axis, Canvas, text_width
from hybrid.report.study import Excerpt
from hybrid.transcript import Word

MP3_RATE, MP3_BITS = 16000, 32000
WINDOW_SECONDS, RANGE_DB = 0.016, 50
WIDTH, LEFT, RIGHT, TOP, BOTTOM, TIER = 920, 58, 908, 8, 128, 22
PER_SECOND = 110
"""The least room that a second gets, so that words stay legible. A long picture scrolls."""
SHADES = np.array([(255, 255, 255), (190, 212, 234), (42, 111, 176), (12, 24, 48)])


def mp3(excerpt: Excerpt) -> bytes:
    """The one compressed format that every browser plays."""
    samples = resample(excerpt.samples, excerpt.rate, MP3_RATE).clip(-1, 1).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
    frame.sample_rate, file = MP3_RATE, BytesIO()
    with av.open(file, "w", format="mp3") as container:
        stream = container.add_stream("mp3", MP3_RATE, layout="mono", bit_rate=MP3_BITS)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def _levels(excerpt: Excerpt, columns: int) -> Floats:
    """(frequencies, columns) from 0 to 1, the highest frequency first."""
    size = round(WINDOW_SECONDS * excerpt.rate)
    emphasised = np.pad(np.diff(excerpt.samples, prepend=0), size // 2 + 1)
    starts = np.linspace(0, len(excerpt.samples), columns).astype(int)
    frames = emphasised[starts[:, None] + np.arange(size)] * np.hanning(size)
    decibels = 20 * np.log10(np.abs(np.fft.rfft(frames, 256))[:, :0:-1].T + 1e-9)
    return (1 + (decibels - max(decibels.max(), -60)) / RANGE_DB).clip(0, 1)


def _jpeg(levels: Floats) -> bytes:
    steps, stops = np.arange(256), np.linspace(0, 255, len(SHADES))
    palette = np.column_stack([np.interp(steps, stops, shade) for shade in SHADES.T])
    pixels = palette.astype(np.uint8).take((255 * levels).round().astype(np.uint8), axis=0)
    codec = av.CodecContext.create("mjpeg", "w")
    codec.height, codec.width, codec.pix_fmt = *levels.shape, "yuvj420p"
    codec.options = {"qmin": "6", "qmax": "6", "time_base": "1"}
    return bytes(codec.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24"))[0])


def _tier(canvas: Canvas, x: Axis, top: float, name: str, spans: list[Word]) -> None:
    """A label too long for its box shrinks, down to where only the pointer shows it."""
    canvas.text(LEFT - 6, top + TIER / 2, name, "end", fill=MUTED)
    for span in spans:
        left, width = x(span.start), x(span.end) - x(span.start)
        hint = f"{span.word}: {span.start:.2f} to {span.end:.2f} s"
        box = {"x": left, "y": top, "width": width, "height": TIER - 2}
        canvas.add("rect", hint, **box, fill="#f4f6f9", stroke="#b9c2cd")
        if (size := min(13, width / max(text_width(span.word, 1), 0.5))) >= 6:
            canvas.text(left + width / 2, top + TIER / 2 - 1.5, span.word, font_size=size)


def spectrogram(excerpt: Excerpt) -> str:
    seconds = len(excerpt.samples) / excerpt.rate
    width = max(RIGHT - LEFT, round(seconds * PER_SECOND))
    x, base = Axis([0, seconds], LEFT, LEFT + width), BOTTOM + 4 + TIER * len(excerpt.tiers)
    canvas = Canvas(x.stop + WIDTH - RIGHT, base + 22, "Spectrogram and alignment")
    place = {"x": LEFT, "y": TOP, "width": width, "height": BOTTOM - TOP}
    picture = data_uri("image/jpeg", _jpeg(_levels(excerpt, min(width, 2000))))
    stretched = {"preserveAspectRatio": "none", "data_seconds": f"{seconds:.3f}"}
    canvas.add("image", "", **place, **stretched, href=picture)
    canvas.add("rect", "", **place, fill="none", stroke=RULE)
    for share in (0, 0.5, 1):
        y = BOTTOM - 4 - share * (BOTTOM - TOP - 8)
        canvas.text(LEFT - 6, y, f"{share * excerpt.rate / 2000:g} kHz", "end", fill=MUTED)
    for row, (name, spans) in enumerate(excerpt.tiers.items()):
        _tier(canvas, x, BOTTOM + 4 + TIER * row, name, spans)
    for tick in Axis.covering(0, seconds, 0, width / 2).ticks:
        if tick <= seconds:
            canvas.line(x(tick), base - 2, x(tick), base + 3, MUTED)
            canvas.text(x(tick), base + 12, f"{tick:g} s", fill=MUTED)
    return canvas.svg()
