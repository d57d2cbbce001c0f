"""Kaldi trains on what we export, and we decode with what it trained."""

import numpy as np
import pytest

from hybrid.alignment import align
from hybrid.corpus.clips import map_clips
from hybrid.corpus.datadir import read_data_dir, read_table
from hybrid.corpus.utterance import Utterance, in_order, speaker_numbers
from hybrid.features.extraction import Extractor
from hybrid.features.utterances import Utterances
from hybrid.graph.lexicon import Pronouncer
from hybrid.kaldi.alignments import read_phone_alignments
from hybrid.kaldi.archives import Index
from hybrid.kaldi.exporting import Folder, KaldiSet
from hybrid.kaldi.frontend import read_extractor
from hybrid.kaldi.importing import Source, import_model
from hybrid.kaldi.sets import stored_sets
from hybrid.lang import spanish
from hybrid.model import Model
from hybrid.recognizer import Recognizer
from hybrid.settings import FeatureOptions
from tests.kaldi.systems import KALDI_EGS, kaldi, needs_kaldi
from tests.support import ROOT, hybrid, write

pytestmark = needs_kaldi

TRAIN = """
steps/make_mfcc.sh --nj 1 data/train
steps/compute_cmvn_stats.sh data/train
utils/subset_data_dir.sh --first data/train 24 data/few
utils/prepare_lang.sh dict '<unk>' scratch lang
arpa2fst --disambig-symbol='#0' --read-symbol-table=lang/words.txt lm.arpa lang/G.fst
steps/train_mono.sh --nj 1 --num-iters 8 --max-iter-inc 5 --totgauss 250 \
  --cmvn-opts --norm-vars=true data/train lang exp/mono
steps/train_lda_mllt.sh --num-iters 2 --mllt-iters 1 --dim 20 \
  --splice-opts '--left-context=3 --right-context=2' 200 400 data/train lang exp/mono exp/lda
steps/train_sat.sh --num-iters 3 --fmllr-iters 2 200 400 data/train lang exp/lda exp/sat
for system in mono sat; do utils/mkgraph.sh lang exp/$system exp/$system/graph; done
steps/decode.sh --nj 1 --skip-scoring true exp/mono/graph data/few exp/mono/decode
steps/decode_fmllr.sh --nj 1 --skip-scoring true exp/sat/graph data/few exp/sat/decode
"""


def export(utterances, folder):
    extractor = Extractor("mfcc", FeatureOptions(8000))
    frames = map_clips("", extractor.of_samples, [utterance.clip for utterance in utterances])
    folder.mkdir(parents=True)
    part = KaldiSet(utterances, Utterances.join(frames, speaker_numbers(utterances)))
    part.write_data_dir(Folder(folder, folder), 8000)
    return frames


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder, utterances = tmp_path_factory.mktemp("recipe"), read_data_dir(ROOT / "data/train")[:120]
    export(utterances, folder / "data/train")
    said = {word: spanish.pronounce(word) for u in utterances for word in u.text.split()}
    lexicon = ["<unk> SPN", *(" ".join([word, *phones]) for word, phones in said.items())]
    unigrams = [f"{-2 - n / 997} {word}" for n, word in enumerate(["<s>", "</s>", *said])]
    files = {
        "path.sh": [],
        "conf/mfcc.conf": ["--sample-frequency=8000", "--dither=0", "--energy-floor=1"],
        "dict/lexicon.txt": lexicon,
        "dict/silence_phones.txt": ["SIL", "SPN"],
        "dict/optional_silence.txt": ["SIL"],
        "dict/nonsilence_phones.txt": sorted(set().union(*said.values())),
        "lm.arpa": ["\\data\\", f"ngram 1={len(unigrams)}", "\\1-grams:", *unigrams, "\\end\\"],
        # Kaldi refuses accents unless `locale -a` spells C.UTF-8 so.
        "bin/locale": ["#!/bin/sh", "echo C.UTF-8"],
    }
    for name, lines in files.items():
        write(folder / name, "".join(f"{line}\n" for line in lines))
    (folder / "bin/locale").chmod(0o755)
    for name in ("steps", "utils"):
        (folder / name).symlink_to(f"{KALDI_EGS}/{name}")
    kaldi(f"PATH=$PWD/bin:$PATH\n{TRAIN}", folder)
    for system in ("mono", "sat"):
        import_model(Source(folder / "exp" / system, lm_weight=16), folder / system)
    return folder


def test_features_with_energy_are_kaldis(recipe):
    key, entry = next(iter(read_table(recipe / "data/train/wav.scp").items()))
    theirs = Index(recipe / "data/train/feats.scp").features(key)
    ours = read_extractor(recipe / "conf/mfcc.conf").read(recipe / entry.value)
    assert np.isclose(ours, theirs, atol=0.01).mean() > 0.99


@pytest.mark.parametrize("form", ["ark,t,scp:", "--compress=true --compression-method=3 ark,scp:"])
def test_other_forms_of_archive(recipe, form):
    *option, kind = form.split()
    kaldi(f"copy-feats {' '.join(option)} scp:data/few/feats.scp {kind}x.ark,x.scp", recipe)
    plain, other = Index(recipe / "data/few/feats.scp"), Index(recipe / "x.scp")
    for key in plain.lines:
        assert other.features(key) == pytest.approx(plain.features(key), abs=1)


@pytest.mark.parametrize(("system", "passes"), [("mono", [""]), ("sat", [".si", ""])])
def test_the_words_are_kaldis(recipe, system, passes):
    recognizer = Recognizer(recipe / system)
    (part,) = stored_sets([recipe / "data/few"], recognizer.model.extractor)
    for suffix, paths in zip(passes, recognizer.decode(part.features), strict=True):
        lines = kaldi(
            f"gunzip -c exp/{system}/decode{suffix}/lat.1.gz | lattice-best-path "
            "--acoustic-scale=0.0625 ark:- ark,t:- | int2sym.pl -f 2- lang/words.txt",
            recipe,
        )
        assert recognizer.spell(paths) == [line.split()[1:] for line in lines.splitlines()]


def test_a_text_model_gives_the_same(recipe):
    kaldi(
        "cp -rL exp/sat exp/text; cd exp; gmm-copy --binary=false sat/final.mdl text/final.mdl;"
        "copy-tree --binary=false sat/tree text/tree;"
        "copy-matrix --binary=false sat/final.mat text/final.mat;"
        "fstconvert --fst_type=vector sat/graph/HCLG.fst text/graph/HCLG.fst",
        recipe,
    )
    import_model(Source(recipe / "exp/text"), recipe / "text")
    binary, text = (Recognizer(recipe / name) for name in ("sat", "text"))
    assert np.array_equal(text.graph.arcs, binary.graph.arcs)
    assert np.array_equal(text.model.hmm.tree.yes_phones, binary.model.hmm.tree.yes_phones)
    assert np.allclose(text.model.adapted_gmm.means, binary.model.adapted_gmm.means, atol=1e-4)
    assert np.allclose(text.model.acoustic.projection, binary.model.acoustic.projection, atol=1e-4)


def test_alignments_are_read_as_kaldi_reads_them(recipe):
    lines = kaldi(
        "gunzip -c ali.1.gz | ali-to-phones --write-lengths final.mdl ark:- ark,t:-",
        recipe / "exp/sat",
    )
    theirs = {line.split()[0]: list(map(int, line.split()[2::3])) for line in lines.splitlines()}
    ours = read_phone_alignments(recipe / "exp/sat")
    assert {key: [frames for _, frames in phones] for key, phones in ours.items()} == theirs


def test_our_alignments_with_its_model_are_close_to_its_own(recipe):
    kaldi("steps/align_fmllr.sh --nj 1 data/few lang exp/sat exp/sat_ali", recipe)
    model, theirs = Model(recipe / "sat"), read_phone_alignments(recipe / "exp/sat_ali")
    (part,) = stored_sets([recipe / "data/few"], model.extractor)
    texts, same = [utterance.text.split() for utterance in part.utterances], []
    aligned = align(model, Pronouncer(model.lexicon, model.phones, 0.5), part.features, texts)
    for utterance, words in zip(part.utterances, aligned, strict=True):
        frames = np.repeat(*zip(*theirs[utterance.id], strict=True))
        for phone in (phone for word in words for phone in word.phones):
            same += list(frames[round(100 * phone.start) : round(100 * phone.end)] == phone.phone)
    assert np.mean(same) > 0.93


def test_ids_that_sort_apart_from_their_speakers_still_validate(recipe, tmp_path):
    clip = read_data_dir(ROOT / "data/train")[0].clip
    pairs = ("1_2", "1"), ("13_1", "13"), ("a/b", "1-2")
    frames = export(in_order([Utterance(*pair, "r", clip, "") for pair in pairs]), tmp_path / "x")
    kaldi(f"PATH=$PWD/bin:$PATH; utils/validate_data_dir.sh {tmp_path}/x", recipe)
    assert read_table(tmp_path / "x/utt2original")["1-a/b"].value == "a/b"
    lengths = kaldi("feat-to-len scp:x/feats.scp ark,t:-", tmp_path).split()[1::2]
    assert lengths == [str(len(frames[0]))] * 3


def test_an_experiment_opens_in_kaldis_tools(finished_run, recipe, tmp_path):
    exp, _ = finished_run
    hybrid("export-kaldi", exp, out := tmp_path / "out")
    for name in ("train", "dev", "test"):
        kaldi(f"PATH=$PWD/bin:$PATH; utils/validate_data_dir.sh {out}/data/{name}", recipe)
    lengths = read_table(out / "data/train/utt2num_frames")
    lines = kaldi("copy-int-vector scp:ali/tri1/pdfs.scp ark,t:-", out).splitlines()
    assert len(lines) > 0.9 * len(lengths)
    assert all(len(line.split()) - 1 == int(lengths[line.split()[0]].value) for line in lines)
    phones = kaldi(
        "copy-int-vector ark:phones.ark ark,t:- | int2sym.pl -f 2- phones.txt", out / "ali/tri1"
    )
    assert set(phones.split()) >= set(Model(exp / "tri1").phones[3:9])


def test_our_graph_opens_in_openfst(finished_run):
    exp, _ = finished_run
    recognizer, folder = Recognizer(exp / "tri1"), exp / "tri1/graph"
    facts = dict(line.rsplit(maxsplit=1) for line in kaldi("fstinfo HCLG.fst", folder).splitlines())
    assert int(facts["# of arcs"]) == len(recognizer.graph.arcs)
    assert int(facts["# of connected states"]) == recognizer.graph.num_states
    rows = map(str.split, kaldi("fstprint --osymbols=words.txt HCLG.fst", folder).splitlines())
    printed = {row[3] for row in rows if len(row) > 3}
    assert printed == {recognizer.words[word] for word in recognizer.graph.arcs["output"]}
