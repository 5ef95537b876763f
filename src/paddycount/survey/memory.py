"""Keeping a run's peak memory to that of its largest step."""

import ctypes
import platform


def return_free_memory() -> None:
    """glibc keeps what small pieces took, and neither other threads nor large arrays can use it."""
    if platform.system() == "Linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
