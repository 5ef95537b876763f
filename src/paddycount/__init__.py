"""Count rice panicles in drone photos and orthomosaics.

`__init__.pyi` lists the names. Each loads its module at first use, so that importing the package
takes no time.
"""

from contextlib import nullcontext

import lazy_loader

from paddycount.errors import needs_extra

__version__ = "0.4.0"

_load, _, _names = lazy_loader.attach_stub(__name__, __file__)
# These load PyTorch. They are not listed, so that `import *` and `help` work without it.
_EXTRAS = {"adapt": "train", "export": "export", "train": "train"}
__all__ = [name for name in _names if name not in _EXTRAS]


def __getattr__(name: str) -> object:
    with needs_extra(_EXTRAS[name]) if name in _EXTRAS else nullcontext():
        return _load(name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
