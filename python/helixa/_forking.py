"""Threads and GPU drivers do not survive `fork`, and a child process that used them would wait for ever."""

import os

from ._messages import HelixaError

_CURE = 'start processes with multiprocessing.get_context("spawn")'

_process_with_gpu: int | None = None


def check_backend(backend: str) -> None:
    """Notes that this process may open a GPU, and fails if it was forked from one that may have done so."""
    global _process_with_gpu
    if backend == "cpu":
        return
    _process_with_gpu = _process_with_gpu or os.getpid()
    if _process_with_gpu != os.getpid():
        raise HelixaError(f'this process was forked from one that had looked for a GPU; pass backend="cpu", or {_CURE}')


def check_not_forked(creator: int) -> None:
    """Fails if a reconstructor that was made in the process `creator` is used in another."""
    if creator != os.getpid():
        raise HelixaError(f"this reconstructor was made before the process was forked; make a new one, or {_CURE}")
