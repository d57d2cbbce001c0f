import random

import pytest

from hybrid.lang.lexicon import Lexicon
from hybrid.lang.numerals import cardinal
from hybrid.lang.tokeniser import TextRules, Tokeniser, letters, usual_words

SPANISH = Tokeniser(TextRules("es", by_rule="spanish"), Lexicon({}))
ENGLISH = Tokeniser(TextRules("en", by_rule="letters"), Lexicon({}))
ANY = Tokeniser(TextRules(by_rule="letters"), Lexicon({}))


def listing(*words):
    return Lexicon({word: {("a",): 1.0} for word in words})


def readings(tokeniser, numeral):
    (token,) = tokeniser.tokens([numeral])
    end = max(stop for _, stop, _ in token.parts)

    def onward(place):
        if place == end:
            yield ()
        for start, stop, words in token.parts:
            if start == place:
                yield from (words + rest for rest in onward(stop))

    return {" ".join(words) for words in onward(0)}


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("¿Hola,buenos DÍAS?", "hola buenos días"),
        ("«bien-venido»...adiós.Fin", "bien venido adiós fin"),
        ("It’s 'quoted' and hy\u00adphen\u200bated", "it's quoted and hyphenated"),
        ("नमस्ते। مرحبا؟ İyi", "नमस्ते مرحبا iyi"),
        ("你好。", "你 好"),
        ("[door slam]yes<noise> {BREATH} ++uh++", "[door_slam] yes <noise> {BREATH} ++uh++"),
        ("5 & 10%", "5 & 10 %"),
    ],
)
def test_text_in_any_script(typed, words):
    assert ANY.words(typed) == words.split()


def test_normalisation_can_be_turned_off():
    tokeniser = Tokeniser(TextRules("es", normalise=False), listing("hola"))
    assert tokeniser.tokens(tokeniser.words("¡Hola, 5!  55")) == ["¡Hola,", "5!", "55"]


def test_spanish_rules_are_for_spanish_alone():
    assert SPANISH.pronounce("hoy") == {("o", "i"): 1}
    assert ENGLISH.pronounce("hoy") == {("h", "o", "y"): 1}
    assert [t.words("5") for t in (SPANISH, ENGLISH, ANY)] == [["cinco"], ["five"], ["5"]]


def test_rules_fill_gaps_only_with_the_given_phones():
    tokeniser = Tokeniser(SPANISH.rules, Lexicon({}), ["s", "o", "l"])
    assert list(tokeniser.lexicon(["los", "luna"]).words) == ["los"]


def test_letters_as_phones():
    assert letters("Añ'o") == ("a", "ñ", "o")
    assert len(letters("한")) == 3
    assert letters("b2") is letters("%") is None


@pytest.mark.parametrize(
    ("tokeniser", "numeral", "expected"),
    [
        (SPANISH, "55", ["cincuenta y cinco", "cinco cinco"]),
        (SPANISH, "21", ["veintiuno", "veintiún", "veintiuna", "dos uno"]),
        (SPANISH, "1234", ["mil doscientos treinta y cuatro", "doce treinta y cuatro"]),
        (SPANISH, "1.500", ["mil quinientos", "uno punto quinientos"]),
        (SPANISH, "3,5", ["tres coma cinco", "tres con cinco"]),
        (SPANISH, "10:30", ["diez treinta", "diez y treinta"]),
        (SPANISH, "3º", ["tercero", "tercer"]),
        (ENGLISH, "1905", ["nineteen oh five", "one thousand nine hundred and five"]),
    ],
)
def test_the_readings_of_a_numeral(tokeniser, numeral, expected):
    assert readings(tokeniser, numeral) >= set(expected)


def test_any_grouping_of_digits_is_a_reading_and_no_reading_changes_a_digit():
    rng = random.Random(0)
    for _ in range(40):
        groups = [rng.randrange(10 ** rng.randint(1, 3)) for _ in range(3)]
        digits = "".join(map(str, groups))
        assert " ".join(map(cardinal, groups)) in readings(SPANISH, digits + "0"[: len(digits) < 2])
    assert readings(SPANISH, "007") == {"cero cero siete"}


def test_the_lexicon_has_the_last_word_on_numerals():
    tokeniser = Tokeniser(TextRules("en"), listing("ZERO", "FOUR", "TWO", "3D", "FORTY-TWO"))
    assert tokeniser.words("3D 0") == ["3D", "ZERO"]
    assert readings(tokeniser, "42") == {"FORTY-TWO", "FOUR TWO"}
    assert usual_words(tokeniser.tokens(["49"])) == ["FOUR", "NINE"]


def test_a_price_is_read_after_its_amount():
    assert usual_words(SPANISH.tokens(SPANISH.words("$20"))) == ["veinte", "pesos"]
