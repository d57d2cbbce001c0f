import math
import random
import unicodedata

import pytest

from hybrid.errors import HybridError
from hybrid.lang.acceptor import Slot, Tag
from hybrid.lang.jsgf import read_jsgf
from tests.support import SHARED, needs_shared, write

LONGEST = 4


@pytest.fixture
def read(tmp_path):
    write(tmp_path / "one.gram", "public <x> = uno <z>; public <y> = y [<main.m>]; <z> = z;")
    write(tmp_path / "two.jsgf", "grammar com.acme.two; public <x> = dos;")
    return lambda text, **options: read_jsgf(write(tmp_path / "main.gram", text), **options)


def sentences(acceptor, longest=LONGEST):
    """The probability of every sentence up to a length."""
    found, paths = {}, [((), 0, 0.0)]
    for said, state, cost in paths:
        if state in acceptor.final:
            found[said] = math.exp(-cost - acceptor.final[state])
        if len(said) < longest:
            paths += [((*said, w), to, cost + c) for w, (to, c) in acceptor.arcs[state].items()]
    return found


def texts(acceptor, longest=LONGEST):
    return {" ".join(words) for words in sentences(acceptor, longest)}


def either(*weighted):
    best = {}
    for weight, language in weighted:
        for said, p in language.items():
            best[said] = max(best.get(said, 0), weight * p)
    return {said: p for said, p in best.items() if p}


def then(first, second):
    return either(
        *(
            (p, {a + b: q for b, q in second.items() if len(a + b) <= LONGEST})
            for a, p in first.items()
        )
    )


def repeated(body, ending, again=0.5):
    """The solution of x = again * body x + (1 - again) * ending."""
    language = {}
    for _ in range(LONGEST + 1):
        language = either((again, then(body, language)), (1 - again, ending))
    return language


def random_expansion(rng, depth, rules):
    """JSGF text and, worked out from sets of strings, the sentences that it allows."""
    if depth == 0:
        leaves = [(word, {(word,): 1}) for word in "abcabc"]
        return rng.choice([*leaves, ("<NULL>", {(): 1}), ("<VOID>", {}), *rules])
    (x, xs), (y, ys) = (random_expansion(rng, rng.randrange(depth), rules) for _ in range(2))
    v, w = rng.randrange(4), rng.randrange(1, 4)
    options = [
        (f"{x} {y}", then(xs, ys)),
        (f"({x} {{t}} {y})", then(xs, ys)),
        (f"({x} | {y})", either((0.5, xs), (0.5, ys))),
        (f"(/{v}/ {x} | /{w}/ {y})", either((v / (v + w), xs), (w / (v + w), ys))),
        (f"[{x}]", either((0.5, xs), (0.5, {(): 1}))),
        (f"({x})*", repeated(xs, {(): 1})),
        (f"({x})+", then(xs, repeated(xs, {(): 1}))),
    ]
    return rng.choice(options)


def test_random_grammars_match_enumeration(read):
    for seed in range(300):
        rng = random.Random(seed)
        (x, xs), (y, ys) = (random_expansion(rng, 2, []) for _ in range(2))
        rules = [("<x>", xs), ("<loop>", repeated(xs, ys, 0.25))]
        (p, ps), (q, qs) = (random_expansion(rng, 4, rules) for _ in range(2))
        text = f"""<x> = {x}; <loop> = /1/ <x> <again> | /3/ {y}; <again> = <loop>;
            public <p> = {p}; public <q> = {q} | c;"""
        acceptor = read(text)
        expected = either((0.5, ps), (0.25, qs), (0.25, {("c",): 1}))
        assert sentences(acceptor) == pytest.approx(expected), text
        assert all(cost >= 0 for arcs in acceptor.arcs for _, cost in arcs.values())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("public <a> = (a b) | (d+);", {"a b", "d", "d d", "d d d"}),
        ("public <a> = x [<b>] {t} <NULL>; <b> = y <a>;", {"x", "x y x"}),
        ("grammar public; public <a> = grammar public/* c */import;", {"grammar public import"}),
        ('#JSGF V1.0 UTF-8 es;\npublic <año+1> = "a | b" // c\n | "\\"\\\\";', {"a | b", '"\\'}),
        ("public <a> = /3.14e3/ a | / 8f / b | /.5/ c | /0/ d;", {"a", "b", "c"}),
        ("import <one.*>; public <m> = <x> | <y>;", {"uno z", "y", "y y", "y y y", "y uno z"}),
        ("import <com.acme.two.x>; public <m> = <x> <two.x>;", {"dos dos"}),
        ("import <two.*>; public <m> = <x> <two.x> <main.x>; <x> = x;", {"x dos x"}),
    ],
)
def test_syntax(read, text, expected):
    assert texts(read(text), 3) == expected


def test_a_word_processor_changes_nothing(read):
    clean = '#JSGF V1.0;\npublic <a> = <él> "San José" {a b} | don\'t;\n<él> = sí;\n'
    typed = clean.replace('"San', "“San").replace('"', "”").replace("'", "’").replace(" ", "\xa0")
    typed = "\ufeff" + unicodedata.normalize("NFD", typed).replace("\n", "\r\n")
    assert read(typed, tags=True) == read(clean, tags=True)


def test_tags_follow_what_they_are_attached_to(read):
    acceptor = read(r"public <a> = a b {x} { y\} } | [c] {z};", tags=True)
    expected = {("a", "b", Tag("x"), Tag("y}")), ("c", Tag("z")), (Tag("z"),)}
    assert set(sentences(acceptor)) == expected


@pytest.mark.parametrize(
    "expansion",
    [
        "/1/ a <n> [c] | /7/ b <n> [c] | /3/ [a] <n> (c | <NULL>)",
        "(/1/ a | /3/ b)* <n> c | (/3/ a | /1/ b)* <n> d",
    ],
)
def test_a_slot_with_one_continuation_has_one_target(read, expansion):
    acceptor = read(f"public <a> = {expansion};", slots=["n"])
    assert len({arcs[Slot("n")][0] for arcs in acceptor.arcs if Slot("n") in arcs}) == 1


def test_a_rule_hides_a_slot(read):
    assert texts(read("public <a> = <n>; <n> = x;", slots=["n"])) == {"x"}


def test_equal_futures_are_merged_and_dead_ends_dropped(read):
    acceptor = read("public <a> = a (x | y)+ | b (y | x)+ (<NULL> | <VOID>) | c d <VOID>;")
    assert [set(arcs) for arcs in acceptor.arcs] == [{"a", "b"}, {"x", "y"}, {"x", "y"}]


def test_every_token_that_cannot_be_spelled_is_reported(read):
    def spell(token):
        if "x" in token:
            raise HybridError(f"no {token}")
        return token.lower().split()

    assert texts(read('public <a> = "A B" C; <unused> = x;', spell=spell)) == {"a b c"}
    with pytest.raises(HybridError, match=r"main.gram:1: no x1\n.*main.gram:2: no x2$"):
        read("public <a> = x1 a\n x2;", spell=spell)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("public <a> = a\n<b> = b;", ':2: expected .*";", found \'=\'; is a ";" missing'),
        ("public <a> = a", ':1: expected .*";", found the end of the file'),
        ("public <a> = (a\n];", ':2: expected "\\)", found'),
        ("public <a> = a | ;", ":1: expected a word or a <rule>, found ';'"),
        ('public <a> = "a;', ":1: .*close the quotation"),
        ("public <a> = a; /* b", ":1: .*comment ends with"),
        ("# note\npublic <a> = a;", ":1: .*a comment starts with //"),
        ("public <a> = a\1;", ":1: expected"),
        ("public <a> = a \x1c\x01;", ":1: expected"),
        ("public <a> = /1/ a | b;", ":1: give a weight to every alternative"),
        ("public <a> = /0,5/ a | /1/ b;", ":1: expected a weight"),
        ("public <a> = /-1/ a | /1/ b;", ":1: expected a weight"),
        ("public <a> = /0/ a | /0/ b;", ":1: at least one"),
        ("public <a> =\n<nombres>;", ':2: <nombres> is not defined; did you mean "nombre"'),
        ("public <a> = a;\n<a> = b;", ":2: <a> is already defined"),
        ("\npublic <a> = <a> x | y;", ":2: <a> refers to itself"),
        ("public <a> = x <b> y | z; <b> = <a>;", ":1: <a> refers to itself"),
        ("public <a> = (x <a>)*;", ":1: <a> refers to itself"),
        ("public <a> = x <a>;", ": no sentence can end"),
        ("", ": no rule is public"),
        ("import <three.*>;", ":1: there is no three.gram"),
        ("import <one>;", ":1: expected <one.\\*>"),
        ("import <one.z>;", ":1: one.gram has no public rule <z>"),
        ("import <one.*>; import <two.*>; <m> = <x>;", ":1: .*write <one.x> or <two.x>"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(HybridError, match=f"main.gram{message}"):
        read(text, slots=["nombre"])


def test_weights_that_cannot_be_determinised_keep_the_language(read):
    acceptor = read("public <a> = (/1/ a | /9/ <VOID>)* b | a* c;")
    assert texts(acceptor, 40) == {"a " * n + last for n in range(40) for last in "bc"}


DOUBLING = "".join(f"<r{n}> = <r{n + 1}> <r{n + 1}>;" for n in range(40)) + "<r40> = a;"


@pytest.mark.parametrize("text", ["(a | b)* a" + " (a | b)" * 30 + ";", "<r0>;" + DOUBLING])
def test_exponential_grammars_are_refused(read, text):
    with pytest.raises(HybridError, match="too large"):
        read(f"public <a> = {text}")


@pytest.mark.parametrize(
    ("text", "states"),
    [
        (" | ".join(f"w{n} <a>" for n in range(10_000)) + " | end", 3),
        ("a " * 5000, 5001),
        ("(a " * 2000 + ")" * 2000, 2001),
        ("".join(f"<r{n}>; <r{n}> = a " for n in range(2000)), 2001),
    ],
    ids=["wide", "long", "nested", "chained"],
)
def test_large_grammars_compile(read, text, states):
    assert len(read(f"public <a> = {text};").arcs) == states


def test_size_and_depth_have_limits(read):
    with pytest.raises(HybridError, match=r"main.gram:2: groups may be nested 10000 deep"):
        read("public <a> =\n" + "([" * 5001 + "a" + "])" * 5001 + ";")
    with pytest.raises(HybridError, match=r"main.gram: it holds over 4 MB"):
        read("public <a> = " + "a | " * (1 << 20) + "a;")
    assert texts(read("public <a> = " + '("(") | ' * 10_001 + "a;")) == {"(", "a"}


def test_the_list_of_faults_has_an_end(read):
    def refuse(token):
        raise HybridError(f"no {token}")

    with pytest.raises(HybridError, match=r"the rest is not checked$") as raised:
        read(f"public <a> = {' | '.join(map(str, range(999)))};", spell=refuse)
    assert len(raised.value.args) == 51


def test_weights_hold_in_every_round_of_a_repeat(read):
    found = sentences(read("public <a> = (/3/ a | /1/ b)+;"))
    assert found["a", "b", "a"] == pytest.approx(0.75 * 0.25 * 0.75 * 0.5**3)


@needs_shared
def test_pocketsphinx_samples():
    folder = SHARED / "formats" / "jsgf"
    found = {path.stem: texts(read_jsgf(path)) for path in sorted(folder.rglob("*.gram"))}
    assert len(found) == 6
    assert all(found.values())
    assert "go backward two meters" in found["goforward"]
    assert "ace of spades" in found["cards"]
    assert {"stop and start", "please go go thanks", "kindly don't crash"} <= found["test"]
    assert "stop go" not in found["test"]
    assert found["right_recursion_53"] == {"WHAT IS YOUR NAME"}
