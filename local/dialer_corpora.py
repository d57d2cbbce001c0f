"""The two corpora that the dialer's model learns from, as Kaldi data directories.

Spanish is mostly synthetic. English adds what that lacks: hundreds of real voices and microphones.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import numpy as np
import soundfile
import soxr
from channels import RATE
from dialer_batches import HOP, LONGEST_PIECE, MARGIN, AlignedAudio
from kokoro import SAMPLE_RATE, Kokoro
from varied_texts import Texts
from varied_voices import script

from hybrid import storage
from hybrid.arrays import Floats
from hybrid.audio import read_audio, resample
from hybrid.corpus.datadir import read_data_dir
from hybrid.corpus.utterance import Clip, Utterance
from hybrid.dialing.numbers import VALUES
from hybrid.gmm.training import TrainingState
from hybrid.lang.lexicon import Lexicon, lexicon_lines, read_lexicon
from hybrid.recipe import prepared
from hybrid.recipe.experiment import TRAINING_STATE, Experiment
from hybrid.recipe.features import TRAIN_MFCC, load_features
from hybrid.textfile import write_lines

SYNTHETIC_SPEAKERS = {"train": 763, "dev": 60}
LABELLED_SENTENCES = 240
"""Of `spanish/untranscribed`. The rest serve as speech to be rejected, in calibration."""
REAL_WEIGHT, NUMBER_WEIGHT = 3, 1.7
RECIPE = """systems = ["mono", "tri1", "tri2", "tri3"]
corpus = {{ language = "{language}", held_out_share = 0.001, longest_seconds = 60 }}
features = {{ sample_rate = 8000 }}
mono = {{ decode = false, passes = 12, gaussians = 600 }}
tri1 = {{ decode = false, passes = 6, leaves = 400, gaussians = 2500 }}
tri2 = {{ decode = false, passes = 8, leaves = 520, gaussians = 4000 }}
tri3 = {{ decode = false, passes = 11, leaves = 520, gaussians = 6000 }}"""


def write_data_dir(folder: Path, utterances: Iterable[Utterance]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    listed = list(utterances)
    for name, field in (("text", "text"), ("wav.scp", "clip.file"), ("utt2spk", "speaker")):
        write_lines(folder / name, (f"{u.id} {attrgetter(field)(u)}" for u in listed))


def _synthetic(part: str, shared: Path, voices: Path, cache: Path) -> Iterator[Utterance]:
    kokoro, texts = Kokoro(voices), Texts(shared / "spanish/text")
    cache.mkdir(parents=True, exist_ok=True)
    for line in script(part, SYNTHETIC_SPEAKERS[part], kokoro, texts):
        if not (path := cache / f"{line.key}.wav").exists():
            speech = soxr.resample(kokoro.say(line.ipa, line.style, line.speed), SAMPLE_RATE, RATE)
            soundfile.write(path, 0.5 * speech / np.abs(speech).max(), RATE)
        yield Utterance(
            line.key, line.key.split("-")[0], line.key, Clip(str(path.resolve())), line.text
        )


def untranscribed(shared: Path) -> list[Path]:
    return sorted((shared / "spanish/untranscribed").resolve().glob("*.mp3"))


def _model_labelled(shared: Path, cache: Path) -> Iterator[Utterance]:
    files = untranscribed(shared)[:LABELLED_SENTENCES]
    if not cache.exists():
        from whisper_labels import transcribe

        storage.save_json(cache, dict(zip((f.stem for f in files), transcribe(files), strict=True)))
    texts = storage.load_json(cache)
    # Numerals, acronyms and foreign spellings do not say how they were pronounced.
    unclear = re.compile(r"\d|[A-Z]{2}|[wW]|[tT]h|ck|oo|ss|tt")
    for file in files:
        if not unclear.search(text := texts[file.stem]):
            yield Utterance(file.stem, file.stem, file.stem, Clip(str(file)), text)


def write_spanish(shared: Path, voices: Path, work: Path) -> Path:
    folder, recorded = work / "spanish", shared / "corpora/es_digits"
    train, dev = (
        list(_synthetic(part, shared, voices, work / "kokoro")) for part in ("train", "dev")
    )
    train += read_data_dir(recorded / "train")
    train += _model_labelled(shared, work / "whisper.json")
    write_data_dir(folder / "train", train)
    write_data_dir(folder / "dev", dev)
    write_lines(folder / "recipe.toml", [RECIPE.format(language="es")])
    return folder


def write_english(corpora: list[Path], work: Path) -> Path:
    """Their lexicons must share a phone set."""
    folder, train, lexicon = work / "english", [], Lexicon({})
    for corpus in corpora:
        train += [replace(u, text=u.text.upper()) for u in read_data_dir(corpus / "train")]
        words = read_lexicon(corpus / "lexicon.txt").words
        lexicon.words.update({word.upper(): said for word, said in words.items()})
    write_data_dir(folder / "train", train)
    write_lines(folder / "lexiconp.txt", lexicon_lines(lexicon))
    write_lines(folder / "recipe.toml", [RECIPE.format(language="en")])
    return folder


def aligned_audio(exp: Experiment, system: str) -> AlignedAudio:
    """The training set of an experiment. Real speech and numbers are drawn more often."""
    state = storage.load(exp.root / system / TRAINING_STATE, TrainingState)
    mfcc = load_features(exp, TRAIN_MFCC)

    def hops(file: str, frames: int) -> Floats:
        samples = resample(*read_audio(Path(file)), RATE)[MARGIN:][: frames * HOP]
        return (samples * (32000 / np.abs(samples).max())).astype(np.int16).reshape(-1, HOP)

    files, lengths = [u.clip.file for u in prepared.utterances(exp, "train")], mfcc.lengths
    synthetic = np.array([Path(file).parent.name == "kokoro" for file in files])
    weights = np.where(synthetic, 1, REAL_WEIGHT) * mfcc.speaker_weights(0.03)[mfcc.speakers]
    numeric = [
        np.mean([w in VALUES for w in said]) > 0.5 for said in prepared.transcripts(exp, "train")
    ]
    weights *= np.where(numeric, NUMBER_WEIGHT, 1)
    # Only part of a long utterance is taken at a time.
    weights *= np.maximum(1, lengths / LONGEST_PIECE) * (state.alignment[mfcc.bounds[:-1]] > 0)
    frames = np.concatenate(list(map(hops, files, lengths)))
    return AlignedAudio(replace(mfcc, frames=frames), state.alignment, state.hmm, weights)
