import re
import unicodedata

import pytest

from hybrid.errors import HybridError
from hybrid.lang.lexicon import GARBAGE_NAME, read_lexicon
from hybrid.lang.names import pronounce_name
from hybrid.lang.spanish import pronounce
from hybrid.lang.spelling import Speller
from hybrid.textfile import numbered_lines
from tests.support import SHARED, needs_shared, write


@pytest.mark.parametrize(
    "entry",
    [
        *("cero s e r o", "quince k i n s e", "ocho o ch o", "Muñoz m u ny o s", "hielo y e l o"),
        *("guerrero g e rr e r o", "pingüino p i n g u i n o", "Jorge x o r x e", "rey rr e i"),
        *("Enrique e n rr i k e", "extensión e k s t e n s i o n", "México m e x i k o", "y i"),
        *(
            "llave y a b e",
            "acción a k s i o n",
            "escena e s e n a",
            "bahía b a i a",
            "leer l e e r",
        ),
    ],
)
def test_spanish_rules(entry):
    word, *phones = entry.split()
    assert pronounce(word) == pronounce(unicodedata.normalize("NFD", word)) == tuple(phones)


@pytest.mark.parametrize("word", ["55", "<unk>", "h", "", "мама"])
def test_what_is_not_spanish_has_no_pronunciation(word):
    assert pronounce(word) is None


def likeliest_as_a_name(word):
    return next(iter(pronounce_name(word)), None)


@needs_shared
@pytest.mark.parametrize("say", [pronounce, likeliest_as_a_name])
def test_spanish_rules_agree_with_wiktionary(say):
    ipa = {"ɾ": "r", "r": "rr", "ɡ": "g", "j": "i", "w": "u", "w̝": "u", "ʝ": "y", "ɲ": "ny"}
    ipa |= {"t͡ʃ": "ch", "ʃ": "sh"}

    def plain(phones):
        """Wiktionary voices a stop that closes a syllable, where Spanish makes no contrast."""
        text = " ".join(phones or ())
        return re.sub(r"\b[ptk](?! [aeiourl])", lambda m: "bdg"["ptk".index(m[0])], text)

    listed = {}
    for _, line in numbered_lines(SHARED / "spanish/text/wiktionary_pronunciations.tsv"):
        word, said = line.split("\t")
        listed.setdefault(word, set()).add(plain([ipa.get(phone, phone) for phone in said.split()]))
    agreeing = sum(plain(say(word)) in ways for word, ways in listed.items())
    print(f"{say.__name__}: {agreeing} of {len(listed)} words, {agreeing / len(listed):.2%}")
    assert agreeing / len(listed) > 0.98


def test_a_lexicon_as_people_save_it(tmp_path):
    text = "\ufeffsí\t0.8  s i\r\n\r\nsí(2) 0,2 s\r\nno n o # negation\r\n<noise> SPN\r\n"
    lexicon = read_lexicon(write(tmp_path / "lexicon.txt", unicodedata.normalize("NFD", text)))
    assert lexicon["sí"] == {("s", "i"): 1, ("s",): 0.25}
    assert lexicon["no"] == {("n", "o"): 1}
    assert lexicon["<noise>"] == lexicon["absent"] == {(GARBAGE_NAME,): 1}
    assert [word for word in lexicon.words if lexicon.is_speech(word)] == ["sí", "no"]


def test_numerals_may_be_phones(tmp_path):
    assert read_lexicon(write(tmp_path / "lexicon.txt", "a 1 2\n"))["a"] == {("1", "2"): 1}
    assert read_lexicon(write(tmp_path / "lexiconp.txt", "a 1 2\n"))["a"] == {("2",): 1}


@pytest.mark.parametrize(
    "line", ["no", "no 0 n o", "no -0.7 n o", "no 0.5", "#0 n o", "no 1 0.3 n o"]
)
def test_a_bad_entry_is_located(line, tmp_path):
    with pytest.raises(HybridError, match=r"lexiconp\.txt:2: "):
        read_lexicon(write(tmp_path / "lexiconp.txt", f"sí s i\n{line}\n"))


def test_all_bad_entries_are_listed_at_once(tmp_path):
    with pytest.raises(HybridError, match=r"(?s)txt:1: .*txt:3: "):
        read_lexicon(write(tmp_path / "lexicon.txt", "no\nsí s i\n<s> s\n"))


def test_probabilities_of_silence_are_passed_over(tmp_path):
    lexicon = read_lexicon(write(tmp_path / "spanish.dict", "no\t0.9\t0.3\t1.0\t1.1\tn o\n"))
    assert lexicon["no"] == {("n", "o"): 1}


def test_a_kaldi_dict_folder_says_which_phones_are_noise(tmp_path):
    write(tmp_path / "silence_phones.txt", "pau\nNSN LAU\n")
    write(tmp_path / "optional_silence.txt", "pau\n")
    write(tmp_path / "nonsilence_phones.txt", "n\no\n")
    path = write(tmp_path / "lexicon.txt", "!pause pau\nlaugh LAU\nno n o\n")
    lexicon = read_lexicon(path)
    assert lexicon.phones() == ["<eps>", "<sil>", "<spn>", "n", "o"]
    assert (lexicon["!pause"], lexicon["laugh"]) == ({("<sil>",): 1}, {("<spn>",): 1})
    with pytest.raises(HybridError, match='txt:2: "0" is not in nonsilence_phones'):
        read_lexicon(write(path, "no n o\nnoo n 0 o\n"))


def test_spelling_follows_the_lexicon():
    speller = Speller(["HOLA", "DÍAS", "A.", "IT'S", "Paz", "PAZ"])
    words = speller.words("¿Hola,buenos días? a. It’s Paz PAZ - <noise>.")
    assert words == ["HOLA", "BUENOS", "DÍAS", "A.", "IT'S", "Paz", "PAZ", "<noise>"]


def test_a_second_word_before_the_tab_is_no_phone(tmp_path):
    lines = "sí 0.5\ts i\nno\tn o\n"
    assert read_lexicon(write(tmp_path / "a.txt", lines)).words["sí"] == {("s", "i"): 1}
    with pytest.raises(HybridError, match=r'a\.txt:3: "ya no" is not one word'):
        read_lexicon(write(tmp_path / "a.txt", lines + "ya no\ty a n o"))
