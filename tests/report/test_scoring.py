import re
import shutil
import subprocess

import numpy as np
import pytest

from hybrid.report.bootstrap import intervals, relative_gain
from hybrid.report.table import SystemResult, table_lines
from hybrid.report.wer import Errors
from tests.support import write


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs sclite")
def test_agrees_with_sclite_on_every_utterance(tmp_path):
    rng = np.random.default_rng(0)
    sides = [
        [rng.choice(list("abcdef"), rng.integers(12)).tolist() for _ in range(2000)] for _ in "rh"
    ]
    for name, side in zip(("ref", "hyp"), sides, strict=True):
        write(tmp_path / name, "".join(f"{' '.join(w)} (s_{n:04})\n" for n, w in enumerate(side)))
    command = "sctk sclite -r ref trn -h hyp trn -i spu_id -o pra stdout".split()
    report = subprocess.check_output(command, cwd=tmp_path, text=True)
    scores = re.findall(r"Scores: \(#C #S #D #I\) \d+ (\d+) (\d+) (\d+)", report)
    assert Errors.between(*sides).errors.tolist() == [sum(map(int, row)) for row in scores]


def result(errors):
    return Errors(np.array(errors), np.full(len(errors), 10))


def test_the_interval_matches_theory_and_widens_when_errors_cluster_by_speaker():
    errors = result(np.sort(np.random.default_rng(0).binomial(10, 0.2, 1000)))
    ((low, high),) = intervals([errors], np.arange(1000))
    assert high - low == pytest.approx(2 * 1.96 * 100 * np.sqrt(0.2 * 0.8 / 10000), rel=0.1)
    assert np.ptp(intervals([errors], np.arange(1000) // 100)) > 5 * (high - low)


def test_pairing_sees_a_small_steady_gain_but_not_a_lucky_one():
    baseline, speakers = np.arange(1, 13), np.arange(12)
    steady = relative_gain(result(baseline), result(baseline - 1), speakers)
    lucky = relative_gain(result(baseline), result([*baseline[:-1], 0]), speakers)
    assert steady.percent == pytest.approx(lucky.percent) == pytest.approx(100 * 12 / 78)
    assert steady.p_value < 0.001 < 0.3 < lucky.p_value
    assert relative_gain(result(baseline), result(baseline), speakers).p_value == 1


@pytest.mark.parametrize(("speakers", "verdict"), [(12, "p < 0.001, significant"), (3, "Too few")])
def test_the_best_systems_are_picked_on_dev(speakers, verdict):
    rows = [
        ("mono", "gmm", 2, 4),
        ("tri1", "gmm", 3, 1),
        ("dnn", "nnet", 1, 3),
        ("cnn", "nnet", 2, 0),
    ]
    systems = [
        SystemResult(n, f, result([dev]), result([test] * 12), 1) for n, f, dev, test in rows
    ]
    text = "\n".join(table_lines(systems, np.arange(12) % speakers))
    assert "dnn against mono" in text
    assert "gain of 25.00%" in text
    assert verdict in text
