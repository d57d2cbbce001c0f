"""Synthesises the embedded corpus. docs/corpora.md says what it needs and what it makes."""

import argparse
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import av
import channels
import numpy as np
import soxr
from channels import RATE
from dialing_texts import EVERYONE, Directory, request
from kokoro import SAMPLE_RATE, Kokoro, Voice

from hybrid.arrays import Floats
from hybrid.textfile import write_lines

BIT_RATE = 15000
LM_REQUESTS = 3000


@dataclass(frozen=True)
class Part:
    """No voice, as base or as partner, and no name belongs to two parts."""

    name: str
    voices: list[str]
    speakers_per_voice: int
    requests_per_speaker: int
    directory: Directory


TRAIN_VOICES = """af_alloy af_aoede af_bella af_heart af_jessica af_nicole af_nova am_adam am_echo
am_fenrir am_liam am_onyx am_santa bf_alice bf_lily bm_daniel bm_fable ef_dora em_alex em_santa
ff_siwis hf_alpha hm_omega jf_alpha jf_nezumi jm_kumo pf_dora pm_alex pm_santa zf_xiaobei zf_xiaoyi
zm_yunjian zm_yunxia"""
DEV_VOICES = "af_kore af_sky am_eric bf_isabella bm_lewis hf_beta hm_psi jf_tebukuro zm_yunxi"
TEST_VOICES = """af_river af_sarah am_michael am_puck bf_emma bm_george if_sara im_nicola
jf_gongitsune zf_xiaoni zf_xiaoxiao zm_yunyang"""
PARTS = [
    Part("train", TRAIN_VOICES.split(), 2, 13, EVERYONE.share(0, 1, 2, 3, 4, 5, 6)),
    Part("dev", DEV_VOICES.split(), 1, 16, EVERYONE.share(7)),
    Part("test", TEST_VOICES.split(), 1, 18, EVERYONE.share(8, 9)),
]


def script(part: Part) -> Iterator[tuple[str, Voice, list[str]]]:
    """Each speaker's id, voice and requests."""
    rng = Random(part.name)
    # The Spanish, Italian, Portuguese, French and Hindi voices soften the others' accents.
    partners = [voice for voice in part.voices if voice[0] in "eipfh"]
    for base in part.voices:
        for blend in range(part.speakers_per_voice):
            voice = Voice(base, rng.choice(partners), rng.uniform(0, 0.5), rng.uniform(0.8, 1.2))
            texts = [request(rng, part.directory) for _ in range(part.requests_per_speaker)]
            yield f"{base}{blend}", voice, texts


def studio_speech(kokoro: Kokoro, text: str, voice: Voice, cache: Path) -> Floats:
    path = cache / f"{hashlib.sha256(repr((text, voice)).encode()).hexdigest()}.npy"
    if not path.exists():
        np.save(path, soxr.resample(kokoro.speak(text, voice), SAMPLE_RATE, RATE))
    return np.asarray(np.load(path))


def write_opus(path: Path, samples: Floats) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options={"fflags": "+bitexact"}) as container:
        long_packets = {"frame_duration": "60"}
        stream = container.add_stream(
            "libopus", RATE, long_packets, layout="mono", bit_rate=BIT_RATE
        )
        frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], "flt", "mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])


def make_part(part: Part, kokoro: Kokoro, cache: Path, out: Path) -> None:
    spoken = {
        (speaker, number): (text, studio_speech(kokoro, text, voice, cache))
        for speaker, voice, texts in script(part)
        for number, text in enumerate(texts)
    }
    crowd = [speech for _, speech in spoken.values()]
    tables: dict[str, list[str]] = {"text": [], "wav.scp": [], "utt2spk": []}
    for (speaker, number), (text, speech) in sorted(spoken.items()):
        key = f"{speaker}-{number:02}"
        caller, call = (np.random.default_rng(list(name.encode())) for name in (speaker, key))
        if part.name == "train":
            heard = channels.quiet_room(speech, caller, call)
        else:
            heard = channels.telephone(speech, caller, call, crowd)
        write_opus(out / f"audio/{speaker}/{key}.opus", heard)
        tables["text"].append(f"{key} {text.replace(',', '')}")
        tables["wav.scp"].append(f"{key} audio/{speaker}/{key}.opus")
        tables["utt2spk"].append(f"{key} {speaker}")
    (out / part.name).mkdir(exist_ok=True)
    for name, lines in tables.items():
        write_lines(out / part.name / name, lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voices", type=Path, help="the voices/ folder of the npm package kokoro-js")
    parser.add_argument("--out", type=Path, default=Path("data"))
    parser.add_argument("--cache", type=Path, default=Path("exp/speech"), help="for raw speech")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    kokoro = Kokoro(arguments.voices)
    for part in PARTS:
        make_part(part, kokoro, arguments.cache, arguments.out)
    # A dialer knows its directory, so the language model gets every name, in requests of its own.
    rng = Random("language model")
    requests = (request(rng, EVERYONE).replace(",", "") for _ in range(LM_REQUESTS))
    write_lines(arguments.out / "lm.txt", requests)


if __name__ == "__main__":
    main()
