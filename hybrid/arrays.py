"""Array types, the kernel decorator, and the index arithmetic of ragged arrays."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hybrid.errors import HybridError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]
Records = NDArray[Any]

index: Any = np.uintp
"""For a kernel's innermost loops: numba checks a signed index for counting from the end."""

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiles a hot loop. Sums may be reordered, but infinity and NaN keep their meaning.

    Kernels allocate nothing, so they are built without reference counting, which would otherwise
    cost two atomic operations per array in each call from one kernel to another.
    """
    import numba

    flags = {"reassoc", "contract", "nsz", "arcp", "afn"}
    options = {"fastmath": flags, "error_model": "numpy", "forceinline": True, "_nrt": False}
    try:
        compiled = numba.njit(cache=True, nogil=True, **options)(function)
    except RuntimeError:
        raise HybridError(
            "there is nowhere to keep compiled code; set NUMBA_CACHE_DIR to a folder that this "
            "user can write to"
        ) from None
    # Before it reads its cache, numba would import its whole compiler, which takes 0.4 s. Code
    # without reference counting runs without that, and a miss imports it anyway.
    with suppress(AttributeError):
        compiled._cache.load_overload = compiled._cache._load_overload
    return compiled


def on_first_compile(action: Callable[[], None]) -> None:
    """Calls `action` if a kernel turns out not to be cached."""
    from numba.core import event

    once = cache(action)

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            once()

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Listener())


def bounds_of(sizes: ArrayLike) -> Ints:
    """Where each of consecutive groups starts, and the last ends: [2, 3] gives [0, 2, 5]."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def owners(sizes: Ints) -> Ints:
    """The group of each member of consecutive groups: [2, 3] gives [0, 0, 1, 1, 1]."""
    return np.repeat(np.arange(len(sizes)), sizes)


def ranks(sizes: Ints) -> Ints:
    """The place of each member within its group: [2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(sizes.sum()) - np.repeat(bounds_of(sizes)[:-1], sizes)
