import os
import shutil

import numpy as np
import pytest

from tests.support import hybrid, refusal, write, write_pair, write_wav

LEXICON = "señor s e ny o r\nMuñoz m u ny o s\nuno u n o\nzeta z e t a\n"


def noise(seed, seconds=1):
    return np.random.default_rng(seed).uniform(-0.3, 0.3, int(8000 * seconds))


@pytest.fixture
def corpus(tmp_path):
    for seed, place in enumerate(["train/ana/1", "train/ana/2", "dev/eva/3", "test/luis/4"]):
        write_pair(tmp_path / "c" / place, noise(seed), "¡Señor Muñoz!" if seed % 3 else "uno")
    write(tmp_path / "c/lexicon.txt", LEXICON)
    return tmp_path / "c"


def test_a_clean_corpus_is_described_in_any_locale(corpus):
    printed = hybrid("validate", corpus, env=os.environ | {"LC_ALL": "C"}).stdout
    assert printed.splitlines()[1].split() == ["train", "2", "1", "0.00", "3", "0.0%"]
    assert "8000 Hz (4 files)" in printed
    assert "z (0)" in printed
    assert "0 error(s), 0 warning(s)" in printed


def test_what_train_shares_with_test_is_found_under_any_name(corpus):
    (corpus / "test/ana").mkdir()
    shutil.copy(corpus / "train/ana/2.wav", corpus / "test/ana/copy.wav")
    write(corpus / "test/ana/copy.txt", "otra cosa")
    printed = hybrid("validate", corpus).stdout
    assert "test shares with train 1 speaker(s), the audio of 1 utterance(s), and 1 of" in printed
    assert f"copy.txt:1: this audio is in train too, at {corpus}/train/ana/2.txt:1" in printed


def test_faults_that_a_run_survives_are_warnings_with_their_places(corpus):
    write_pair(corpus / "train/ana/typo", noise(5), "\nseñor Muñós, Muñós 55")
    write_pair(corpus / "train/ana/silent", np.zeros(8000), "uno")
    write_pair(corpus / "train/ana/brief", noise(6, 0.1), "señor Muñoz")
    write(write_pair(corpus / "train/ana/broken", noise(7), "uno"), "not audio")
    write_wav(corpus / "train/ana/alone.wav", noise(8))
    printed = hybrid("validate", corpus).stdout
    for expected in [
        'typo.txt:2: "muñós" (2 times) is not in lexicon.txt; did you mean "Muñoz"?',
        '"55" is not in lexicon.txt; write numerals as words, or give --language',
        "silent.wav: there is no sound",
        "brief.txt:1: this cannot be said in 0.10 s",
        "broken.txt:1: ",
        "alone.wav",
    ]:
        assert expected in printed


def test_all_mistakes_come_at_once_and_before_any_features(corpus, tmp_path):
    write(corpus / "train/ana/1.txt", "uno #0")
    write(corpus / "dev/eva/3.txt", "<s> uno")
    write(corpus / "lexicon.txt", LEXICON + "dos\n")
    write(corpus / "lm.arpa", "uno\n")
    checked = hybrid("validate", corpus, check=False)
    run = hybrid("run", "--corpus", corpus, "--exp", tmp_path / "exp", check=False)
    assert checked.returncode == run.returncode == 1
    for place in ['1.txt:1: "#0"', '3.txt:1: "<s>"', "lexicon.txt:5: ", "lm.arpa: "]:
        assert place in checked.stdout
        assert place in run.stderr
    assert not (tmp_path / "exp/features").exists()


def test_a_lexicon_is_found_or_asked_for(corpus):
    (corpus / "lexicon.txt").unlink()
    assert "letters serve as phones" in hybrid("validate", corpus).stdout
    assert "Spanish rules" in hybrid("validate", corpus, "--language", "es-MX").stdout
    write(corpus / "local/dict/lexicon.txt", LEXICON)
    assert "local/dict/lexicon.txt (4 words)" in hybrid("validate", corpus).stdout
    shutil.rmtree(corpus / "local")
    write(corpus / "a.dict", LEXICON)
    write(corpus / "b.dict", "uno u n o")
    assert "pick one of a.dict, b.dict" in hybrid("validate", corpus, check=False).stdout
    assert "(1 words)" in hybrid("validate", ".", "--lexicon", "b.dict", cwd=corpus).stdout


def test_a_corpus_cannot_allow_its_own_commands(tmp_path):
    write(tmp_path / "wav.scp", f"a touch {tmp_path}/ran |\n")
    write(tmp_path / "text", "a uno\n")
    assert "--run-commands" in hybrid("validate", tmp_path, check=False).stdout
    write(tmp_path / "recipe.toml", "corpus.run_commands = true")
    assert "is not a setting" in refusal("validate", tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_word_is_reported_on_its_own_line(corpus):
    write(corpus / "train/ana/1.txt", "uno\n\n¡Otro!\nuno #0")
    printed = hybrid("validate", corpus, check=False).stdout
    assert '1.txt:3: "otro"' in printed
    assert '1.txt:4: "#0"' in printed


def test_an_error_is_not_followed_by_its_consequences(tmp_path):
    write(tmp_path / "wav.scp", "a cat a.wav |\n")
    write(tmp_path / "text", "a uno\n")
    assert "1 error(s)" in hybrid("validate", tmp_path, check=False).stdout


def test_only_audible_speakers_are_held_out(tmp_path):
    for seed in range(12):
        write_pair(tmp_path / f"s{seed}/a", noise(seed) * (seed < 3), "uno")
    printed = hybrid("validate", tmp_path).stdout
    assert "unreadable or silent: 9" in printed
    assert "test shares with train 0 speaker(s)" in printed


def test_noise_words_and_unheard_accents_are_not_unknown(corpus):
    write(corpus / "lexicon.txt", LEXICON + "!SIL SIL")
    write(corpus / "test/luis/4.txt", "!SIL uno")
    assert "!SIL" not in hybrid("validate", corpus).stdout
    (corpus / "lexicon.txt").unlink()
    write(corpus / "test/luis/4.txt", "Muñóz")
    write(corpus / "dev/eva/3.txt", "...")
    printed = hybrid("validate", corpus, check=False).stdout
    assert "cannot be pronounced" not in printed
    assert "3.txt:1: the transcript holds no words" in printed


def test_a_folder_whose_name_is_not_utf8_is_listed(corpus):
    write_pair(corpus / os.fsdecode(b"train/jos\xe9/5"), noise(5), "otro")
    assert '5.txt:1: "otro"' in hybrid("validate", corpus).stdout


def test_an_experiment_may_not_take_over_a_speakers_folder(corpus):
    assert "part of the corpus" in refusal("run", "--corpus", corpus, "--exp", corpus / "train/ana")
    assert "0 error(s), 0 warning(s)" in hybrid("validate", corpus).stdout
