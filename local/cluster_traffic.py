"""Runs `hybrid` on a cluster, and prints the mean bytes and CPU seconds of each kind of map.

python local/cluster_traffic.py stage tri1 --exp exp --scheduler ADDRESS
"""

import logging
import time
from collections import defaultdict
from typing import Any

from hybrid.cli.main import main

HEADINGS = "times", "MB written", "MB sent", "MB back", "workers s", "own s"


class Tally(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.rows = defaultdict[tuple[str, int], list[list[float]]](list)
        self._workers = self._own = 0.0

    def emit(self, record: Any) -> None:
        """Seconds count from the map before, so this process's include its work between the two."""
        (name, shards, *sizes, workers), own = record.args, time.process_time()
        seconds = max(workers - self._workers, 0), own - self._own
        self.rows[name, shards].append([*(size / 1e6 for size in sizes), *seconds])
        self._workers, self._own = workers, own

    def show(self) -> None:
        print(f"{'map':32}shards", *(f"{heading:>11}" for heading in HEADINGS))
        for (name, shards), rows in self.rows.items():
            means = (f"{sum(column) / len(rows):11.3f}" for column in zip(*rows, strict=True))
            print(f"{name:32}{shards:6} {len(rows):11}", *means)
        print(f"This process took {time.process_time():.1f} s in all.")


if __name__ == "__main__":
    logger = logging.getLogger("hybrid.cluster.client")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(tally := Tally())
    main()
    tally.show()
