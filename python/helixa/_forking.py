"""The library's threads and GPUs do not survive `fork`, and a child would wait for them for ever."""

import os

from ._messages import HelixaError

_first_user: int | None = None


def claim() -> None:
    """Comes before any work in this process."""
    global _first_user
    _first_user = _first_user or os.getpid()
    if _first_user != os.getpid():
        cure = 'start processes with multiprocessing.get_context("spawn")'
        raise HelixaError(f"this process was forked from one that had used helixa; {cure}")
