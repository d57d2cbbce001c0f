"""A priority queue for kernels. Equal keys leave it in the order that they leave C++'s."""

from typing import NamedTuple

import numpy as np

from hybrid.arrays import Floats, Ints, kernel


class Heap(NamedTuple):
    keys: Floats
    items: Ints
    size: Ints
    """(1,)"""

    @classmethod
    def with_room(cls, room: int) -> "Heap":
        return cls(np.empty(room), np.empty(room, np.int32), np.zeros(1, np.int64))


@kernel
def _rise(heap: Heap, hole: int, key: float, item: int) -> None:
    while hole and key < heap.keys[(hole - 1) >> 1]:
        parent = (hole - 1) >> 1
        heap.keys[hole], heap.items[hole], hole = heap.keys[parent], heap.items[parent], parent
    heap.keys[hole], heap.items[hole] = key, item


@kernel
def push(heap: Heap, key: float, item: int) -> None:
    heap.size[0] += 1
    _rise(heap, heap.size[0] - 1, key, item)


@kernel
def pop(heap: Heap) -> int:
    """The item with the least key."""
    least, hole, last = heap.items[0], 0, heap.size[0] - 1
    while 2 * hole + 1 < last:
        child = 2 * hole + 1
        child += child + 1 < last and heap.keys[child + 1] <= heap.keys[child]
        heap.keys[hole], heap.items[hole], hole = heap.keys[child], heap.items[child], child
    heap.size[0] = last
    _rise(heap, hole, heap.keys[last], heap.items[last])
    return least
