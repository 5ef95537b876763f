"""What all pages share: templates, number formats and chart axes."""

import math
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import jinja2
from jinja2.bccache import Bucket

from paddycount import __version__
from paddycount.files import replacing
from paddycount.report.classes import round_step_above
from paddycount.wording import quantity


def write_page(path: Path, template: str, **values: object) -> None:
    parts = _templates.get_template(template).generate(values)
    with replacing(path) as partial, partial.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(parts)


class _Axis(NamedTuple):
    """Maps values from `low` to `high` onto a chart's units from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)


def _ticks(largest: float) -> list[float]:
    """Round values from 0 that reach `largest` in at most five steps."""
    step = round_step_above((largest or 1) / 5)
    return [step * n for n in range(max(1, math.ceil(largest / step)) + 1)]


def _number(value: float | None, decimals: int = 0) -> str:
    return "" if value is None else f"{value:,.{decimals}f}"


def _error(count: int | None, true: int | None) -> str:
    return "" if count is None or not true else _percent(count / true - 1, "+")


def _percent(share: float, sign: str = "") -> str:
    return f"{share:{sign}.1%}".replace("-", "−")


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Compiling takes longer than counting a photo. Like Python's, this cache may be read-only."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


_templates = jinja2.Environment(
    bytecode_cache=_CompiledTemplates(
        str(Path(__file__).with_name("__pycache__")), f"%s-{__version__}-{jinja2.__version__}.jinja"
    ),
    loader=jinja2.PackageLoader("paddycount.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    number=_number,
    error=_error,
    percent=_percent,
    counted=quantity,
    round_step=round_step_above,
    sentence=lambda text: text[:1].upper() + text[1:],
)
_templates.globals.update(Axis=_Axis, ticks=_ticks, version=__version__)
