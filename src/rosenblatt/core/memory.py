"""Refusing an allocation before the operating system kills the process for it."""

lazy import psutil

from rosenblatt.core.errors import InputError

_ALWAYS_FITS = 1 << 26


def require_memory(size: int, purpose: str, remedy: str) -> None:
    """Raise InputError unless `size` bytes are free."""
    if size < _ALWAYS_FITS:
        return
    free = psutil.virtual_memory().available
    if size > free:
        raise InputError(
            f"{purpose} would need {size / 2**30:,.1f} GiB of memory, "
            f"and {free / 2**30:,.1f} GiB is free. {remedy}"
        )
