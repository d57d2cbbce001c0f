"""Latin-American Spanish speech from Kokoro-82M, fed with espeak-ng's phonemes."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
SAMPLE_RATE = 24000


@dataclass(frozen=True)
class Voice:
    base: str
    partner: str
    partner_share: float
    speed: float


def phonemes(text: str) -> str:
    command = ["espeak-ng", "-v", "es-419", "-q", "--ipa", "--stdin"]
    clauses = subprocess.run(command, input=text, encoding="utf-8", capture_output=True, check=True)
    return ", ".join(clauses.stdout.strip().splitlines()).replace("tʃ", "ʧ") + "."


class Kokoro:
    def __init__(self, voices: Path) -> None:
        self.voices = voices
        self.session = onnxruntime.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
        tokenizer = Path(hf_hub_download(REPOSITORY, "tokenizer.json")).read_bytes()
        self.token_ids = json.loads(tokenizer)["model"]["vocab"]

    def speak(self, text: str, voice: Voice) -> NDArray[np.float32]:
        tokens = [self.token_ids[symbol] for symbol in phonemes(text)]
        # A voice file holds one style vector for each length of input.
        base, partner = (
            np.fromfile(self.voices / f"{name}.bin", np.float32).reshape(-1, 1, 256)[len(tokens)]
            for name in (voice.base, voice.partner)
        )
        inputs = {
            "input_ids": np.array([[0, *tokens, 0]]),
            "style": base + voice.partner_share * (partner - base),
            "speed": np.array([voice.speed], np.float32),
        }
        return np.asarray(self.session.run(None, inputs)[0][0])
