"""A GMM-HMM and DNN-HMM speech recogniser."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hybrid.dialing.contacts import Contact, Phone
    from hybrid.dialing.dialer import Dialer
    from hybrid.errors import HybridError
    from hybrid.recognizer import Recognizer

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # onnxruntime would report to its makers.

__all__ = ["Contact", "Dialer", "HybridError", "Phone", "Recognizer"]
_HOMES = {
    "Contact": "hybrid.dialing.contacts",
    "Dialer": "hybrid.dialing.dialer",
    "Phone": "hybrid.dialing.contacts",
    "HybridError": "hybrid.errors",
    "Recognizer": "hybrid.recognizer",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, since numba is slow to load and every stage is a process."""
    if name not in _HOMES:
        raise AttributeError(name)
    from importlib import import_module

    return getattr(import_module(_HOMES[name]), name)
