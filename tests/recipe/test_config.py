import re
from dataclasses import replace

import pytest

from hybrid.errors import HybridError
from hybrid.recipe.config import read_config, read_source
from hybrid.recipe.stages import open_run
from hybrid.recipe.variants import variants
from hybrid.settings import NETWORKS, Config, NetworkOptions
from tests.support import ROOT, write


def test_later_files_override_earlier_ones_key_by_key(tmp_path):
    first = write(
        tmp_path / "a.toml", "\ufeffseed = 1\r\n[mono]\r\ngaussians = 50\r\npasses = 3\r\n"
    )
    second = write(tmp_path / "b.toml", "mono.passes = 4\ndecode.lm_weights = 9")
    config = read_config([first, second])
    assert (config.seed, config.mono.gaussians, config.mono.passes) == (1, 50, 4)
    assert config.mono.align_every == Config().mono.align_every
    assert config.decode.lm_weights == (9.0,)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[tri1]\n# leafs = 2\nleafs = 3",
            'c.toml:3: "tri1.leafs" is not a setting; did you mean "leaves"',
        ),
        ("[dnn]\nepochs = 2\n[cnn]\nepochs = 0", 'c.toml:4: "cnn.epochs" must be at least 1'),
        ('seed = "1"', 'c.toml:1: "seed" must be a whole number'),
        ("seed = true", "must be a whole number"),
        ("decode.beam = nan", "must be at least"),
        ("decode.lm_weights = []", "must not be empty"),
        ('systems = ["tri9"]', "must be one of mono, tri1"),
        ("mono = 3", "is a section"),
        ("[mono\n", "c.toml: .* line 1"),
    ],
)
def test_mistakes_are_located(text, message, tmp_path):
    with pytest.raises(HybridError, match=message):
        read_config([write(tmp_path / "c.toml", text)])


def test_a_network_is_like_its_parent_as_the_last_file_leaves_it(tmp_path):
    first = write(
        tmp_path / "a.toml",
        """
        grandchild = { like = "child", epochs = 3 }
        child = { like = "parent", width = 32 }
        parent = { architecture = "mlp", width = 64, layers = 2 }
        wider = { like = "cnn", width = 512 }
        """,
    )
    second = write(tmp_path / "b.toml", "parent = { layers = 7, width = 16 }\nchild.dropout = 0.5")
    networks = read_config([first, second]).networks
    assert networks["parent"] == NetworkOptions(architecture="mlp", layers=7, width=16)
    assert networks["child"] == replace(networks["parent"], width=32, dropout=0.5)
    assert networks["grandchild"] == replace(networks["child"], epochs=3)
    assert networks["wider"] == replace(NETWORKS["cnn"], width=512)
    assert networks["cnn"] == NETWORKS["cnn"]


def network(architecture, *lines):
    return "\n".join(["[n]", f'architecture = "{architecture}"', *lines])


# The line that a message must name ends with "#".
CLASHES = {
    'a.like = "b"\nb.like = "a" #': '"b.like" must be one of dnn, cnn',
    'a.like = "a" #': '"a.like" must be one of dnn, cnn',
    '[a]\nlike = "cnm" #': '"a.like" must be one of dnn, cnn',
    "[a] #\nwidth = 8": "a new network needs an `architecture`",
    'seed = 1\n[data] #\nlike = "dnn"': '"data" cannot name a network',
    '["../n"] #\nlike = "dnn"': '"../n" cannot name a network',
    'seed = 1\nsystems = [ #\n"mono",\n"cnm",\n]': 'not "cnm"; did you mean "cnn"',
    'systems = ["a", "b"]\n[a]\nlike = "dnn"\nwidth = 8\n[b]\nlike = "a"\nwidth = 0 #': "b.width",
    network("tdnn", 'pretraining = "dbn" #'): "only for the architecture(s) mlp, highway",
    network("mlp", "adapt = true #"): "only for the architecture(s) highway",
    network("mlp", "deltas = true", "[m] #", 'like = "n"', 'architecture = "dnn"'): '"m.deltas"',
    network("recurrent", "bidirectional = true", "width = 9 #"): "must be even",
    network("recurrent", "look_ahead = 8 #"): 'needs a "chunk"',
    network("frequency_cnn", "maps = [8, 16] #"): '"sharing" lists fewer',
    network("frequency_cnn", "pool = 34 #"): "span 41 bands, but their layer has 40",
    network("frequency_cnn", 'sharing = ["full", "full"]', "pool = [6, 9] #"): "layer has 15",
    'systems = ["dnn"]\ndnn.align_from = "tri1" #': '"tri1", which "systems" leaves out',
    'systems = ["tri2", "dnn"]\ndnn.features = "fmllr" #': "needs tri3",
    'cnn.features = "fmllr" #': "has no bands",
    'dnn.teacher = "cnn" #': "comes earlier",
    'dnn.teacher = "tri3" #': "comes earlier",
    'systems = ["c", "dnn"]\nc.of = ["tri2", "tri3"]\ndnn.teacher = "c" #': "must be a network",
    'dnn.energy = true\ncnn.teacher = "dnn" #': "same loss, features and alignments",
    'dnn.align_from = "mono"\ncnn.teacher = "dnn" #': "same loss, features and alignments",
    "[corpus]\nfold = [3, 2] #": "a part and the number of parts",
    "[corpus]\nfold = 2 #": "a part and the number of parts",
    "[experiment]\nseeds = [1, 2, 1] #": "has a value twice",
    "[experiment]\nsweep.cnn.layers = 2 #": "settings with lists",
    "[experiment.sweep]\ndnn.width = [8]\ncnn.layers = [2, 2] #": "has a value twice",
    "[experiment.sweep]\ndnn.width = [8]\ncnn.layers = [2, 0] #": '"cnn.layers" must be from 1',
    "[experiment.sweep]\ncnn.layer = [2, 3] #": 'did you mean "layers"',
    '[experiment.sweep] #\n"cnn.layers" = [2, "3"]': "must be a whole number",
    "[experiment.sweep]\nexperiment.folds = [2, 3] #": "cannot be swept",
    network("frequency_cnn", "[experiment.sweep]", "n.pool = [2, 40] #"): "span 47 bands",
    'systems = ["dnn"]\nexperiment.sweep.cnn.layers = [2, 3] #': 'changes none of the "systems"',
}


@pytest.mark.parametrize("text", CLASHES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_settings_that_clash_are_located_before_anything_runs(text, newline, tmp_path):
    line = text[: text.index("#")].count("\n") + 1
    source = read_source(write(tmp_path / "c.toml", text.replace("\n", newline)))
    with pytest.raises(HybridError, match=rf"c\.toml:{line}: .*{re.escape(CLASHES[text])}"):
        open_run(ROOT / "data", [source], tmp_path / "exp")
    assert not (tmp_path / "exp").exists()


def test_a_parent_can_be_swept_for_the_sake_of_its_heirs(tmp_path):
    text = 'systems = ["n"]\nn.like = "cnn"\nexperiment.sweep.cnn.layers = [2, 4]'
    run = open_run(ROOT / "data", [read_source(write(tmp_path / "c.toml", text))], tmp_path)
    assert [variant.run.config.networks["n"].layers for variant in variants(run)] == [2, 4]


@pytest.mark.parametrize("path", sorted((ROOT / "conf").glob("*.toml")), ids=lambda path: path.name)
def test_shipped_configs_are_valid(path, tmp_path):
    """One whose name extends another's is given after it."""
    files = [base for base in sorted(path.parent.glob("*.toml")) if path.stem.startswith(base.stem)]
    assert open_run(tmp_path, list(map(read_source, files)), tmp_path).config != Config()
