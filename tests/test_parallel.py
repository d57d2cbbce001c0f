import subprocess
import sys


def test_a_map_within_a_map_does_not_deadlock():
    code = """
from hybrid.parallel import map_shards, set_jobs
set_jobs(2)
print(list(map_shards(lambda n: sum(map_shards(abs, range(n))), range(6))))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=30)
    assert done.stdout == "[0, 0, 1, 3, 6, 10]\n"
