"""Reading a label file, so that whatever is wrong with it becomes an error that names it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from paddycount.errors import InputError

MAX_LABEL_BYTES = 500_000_000


def label_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_LABEL_BYTES:
        raise ValueError(f"over the limit of {MAX_LABEL_BYTES // 10**6} MB for a label file")
    return path.read_bytes()


def text_lines(path: Path) -> list[str]:
    return [line.strip() for line in label_bytes(path).decode("utf-8-sig").splitlines()]


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Whatever a file of the wrong shape raises in the block becomes an error that names it."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    except KeyError as error:
        raise InputError(f"{path}: a label lacks {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except (json.JSONDecodeError, SyntaxError, yaml.YAMLError) as error:
        form, cause = path.suffix[1:].upper(), " ".join(str(error).split())
        raise InputError(f"{path}: is not valid {form} ({cause})") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError) as error:
        raise InputError(f"{path}: is not laid out as its format requires ({error})") from error
