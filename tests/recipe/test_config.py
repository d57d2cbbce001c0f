import pytest

from hybrid.errors import HybridError
from hybrid.recipe.config import read_config
from hybrid.settings import Config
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


@pytest.mark.parametrize("path", sorted((ROOT / "conf").glob("*.toml")), ids=lambda path: path.name)
def test_shipped_configs_are_valid(path):
    assert read_config([path]) != Config()
