"""The errors that callers can catch. Each message names the file or value, and the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class PaddycountError(Exception):
    """Anything that the user can put right."""


class UsageError(PaddycountError, ValueError):
    """The call itself is wrong. The command exits with 2."""


class InputError(PaddycountError):
    """A file cannot be read, or cannot be trusted. The command exits with 1."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into advice on which extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"This needs the '{extra}' extra ({error.name} is not installed). "
            f'In the paddycount folder, run: pip install ".[{extra}]"'
        ) from error
