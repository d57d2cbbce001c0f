import subprocess
import sys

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
