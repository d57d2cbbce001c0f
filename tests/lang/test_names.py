import re
import unicodedata

import pytest

from hybrid.errors import HybridError
from hybrid.lang import name_lists
from hybrid.lang.names import MAX_VARIANTS, NamePronouncer, pronounce_name
from hybrid.lang.spanish import PHONES, pronounce
from tests.support import SHARED, needs_shared, write


def say(respelling):
    return tuple(phone for word in respelling.split("_") for phone in pronounce(word))


@pytest.mark.parametrize(
    "entry",
    """
    Xóchitl=sóchitl,sóchil Ximena=jimena Xavier=javier,savier Xiomara=siomara Mexía=mejía
    Xicoténcatl=jicoténcatl Oaxaca=oajaca Texcoco=tescoco Ixchel=ishchel,ischel Uxmal=ushmal
    Xola=shola Calixto=calicsto,calisto Félix=félics,felis Roxana=rocsana Tlaxcala=tlascala
    Cuauhtémoc=cuautémoc,cuatémoc Citlalli=sitlali Nayelli=nayeli Itzel=itsel Quetzalli=quetsali
    Tonatiuh=tonatiu Dzul=tsul,sul Poot=poot,pot Nezahualcóyotl=nesaualcóyotl,nesaualcóyol
    Brayan=brayan Bryan=brayan Jennifer=yénifer,jénifer Jonathan=yónatan Jhon=yon Jessica=yésica
    Jacqueline=yaquelín Michelle=michel,mishel Christian=cristian Kevin=quevin Wendy=uendi,güendi
    Ashley=ashli Mike=maic George=yorch Smith=esmit Stephanie=estéfani Giovanni=yovani Ruth=rut
    Elizabeth=elisabet Geovanny=yovani Jeanette=yanet Cinthya=sintia Nelly=neli William=uiliam
    MUNOZ=muñoz NUNEZ=núñez ARGUELLES=argüelles PENA=pena,peña TONO=tono,toño Hdez.=hernández
    Conceição=conseisao Søren=soren Weiß=ueis Łukasz=lucas Kovač=covach O’Brien=obrien
    BBVA=be_be_ve_a,be_be_uve_a CFE=ce_efe_e RH=erre_hache TI=ti,te_i IBM=i_be_eme UNAM=unam
    J.=jota Ana-Rosa=ana_rosa David=david,daví Flores=flores,flore
    """.split(),
)
def test_the_likeliest_way_comes_first_and_others_follow(entry):
    word, ways = entry.split("=")
    first, *others = map(say, ways.split(","))
    variants = pronounce_name(word)
    assert next(iter(variants.items())) == (first, 1)
    assert set(others) <= variants.keys()
    for typed in (word.upper(), word.lower(), unicodedata.normalize("NFD", word)):
        assert pronounce_name(typed) == variants


def test_ordinary_words_keep_their_rule_pronunciation_first():
    words = """a y o al de la con por favor llamar marque comuníqueme extensión oficina celular
    allí calle muelle nadie serie pie leer deshacer cónyuge inyección perenne xilófono jefe joven
    jazmín México campana canas tono tres seis diez dieciséis doscientos más sin mil dos gris"""
    for word in words.split():
        assert next(iter(pronounce_name(word))) == pronounce(word), word


def test_a_final_s_is_weak():
    assert pronounce_name("López") == {say("lopes"): 1, say("lope"): 0.1}


@pytest.mark.parametrize("word", "dos más Luz ceros unos ochos cientos veinticincos Peña".split())
def test_no_variant_makes_a_word_too_short_or_another_word(word):
    assert pronounce_name(word) == {pronounce(word): 1}


@pytest.mark.parametrize("word", ["", "-", ".", "55", "R2D2", "мама", "李", "🙂", "<unk>"])
def test_what_cannot_be_said_has_no_pronunciation(word):
    assert pronounce_name(word) == {}


def test_every_listed_respelling_is_spanish_and_listed_once():
    entries = [entry.split("=") for entry in name_lists.RESPELT.split()]
    assert len(dict(entries)) == len(entries)
    assert all(pronounce(way) for _, ways in entries for way in ways.split(","))


@needs_shared
@pytest.mark.parametrize("kind", ["hombres", "mujeres", "apellidos"])
def test_common_names_have_few_variants(kind):
    rows = (SHARED / f"spanish/text/{kind}.csv").read_text("latin-1").splitlines()[1:1001]
    words = {word for row in rows for word in row.split(",")[0].split() if word.isalpha()}
    lexicon = [pronounce_name(word) for word in words]
    assert all(1 <= len(variants) <= MAX_VARIANTS for variants in lexicon)
    assert sum(map(len, lexicon)) / len(lexicon) < 1.4
    assert {phone for variants in lexicon for said in variants for phone in said} <= set(PHONES)


def test_overrides_replace_the_rules_whatever_the_case_and_accents(tmp_path):
    text = (
        "\ufeff# Recepción\r\n\r\nXóchitl = Sóchil, /ch o ch i/  # Chochi\r\n"
        "XOCHITL=sochi;\r\n3M\t= tres eme\r\nMUNOZ = munios\r\n"
    )
    path = write(tmp_path / "names.txt", unicodedata.normalize("NFD", text))
    pronouncer = NamePronouncer(path)
    assert pronouncer("xochitl") == {say("sochil"): 1, say("chochi"): 1, say("sochi"): 1}
    assert pronouncer("3m") == {say("tres_eme"): 1}
    assert pronouncer("Muñoz") == {say("munios"): 1}
    assert pronouncer("Bryan") == NamePronouncer()("Bryan") == pronounce_name("Bryan")
    assert list(pronouncer.overrides) == ["xochitl", "3m", "munoz"]


def test_all_mistakes_are_located_at_once(tmp_path):
    mistakes = {
        "Xóchitl sóchil": "expected a word",
        "Xóchitl =": "expected a word",
        "= sóchil": "expected a word",
        "Juan Pablo = juampa": "not one word",
        "Xóchitl = /s o c h i l/": '"c" is not a phone',
        "Xóchitl = /s o ch i l": "between two slashes",
        "Xóchitl = / /": "between two slashes",
        "3M = 3 eme": "cannot be read aloud",
    }
    path = write(tmp_path / "names.txt", "\n".join(["Mike = maik", *mistakes]))
    with pytest.raises(HybridError) as caught:
        NamePronouncer(path)
    lines = caught.value.args
    for number, (line, cause) in enumerate(zip(lines, mistakes.values(), strict=True), 2):
        assert re.search(rf"names\.txt:{number}: .*{cause}", line)
