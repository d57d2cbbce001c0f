import subprocess
import sys

import pytest

from hybrid import parallel


def test_a_map_within_a_map_does_not_deadlock():
    code = """
from hybrid.parallel import map_shards, set_jobs
set_jobs(2)
print(list(map_shards(lambda n: sum(map_shards(abs, range(n))), range(6))))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=30)
    assert done.stdout == "[0, 0, 1, 3, 6, 10]\n"


def test_shards_are_not_taken_far_ahead_of_their_results():
    shards = iter(range(10_000))
    assert next(parallel.map_shards(abs, shards)) == 0
    assert next(shards) == parallel.AHEAD * parallel.jobs()


@pytest.mark.parametrize("count", [1, 24, 25, 289, 1000])
def test_a_sum_takes_every_shard_once_and_in_order(count):
    assert parallel.sum_shards(lambda n: (1, [n]), range(count)) == (count, list(range(count)))


def test_a_job_keeps_to_the_cores_that_it_was_given(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setenv("NSLOTS", "3")
    assert parallel._allotted_cores() == 3
