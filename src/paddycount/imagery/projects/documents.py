"""Reading a stranger's text, XML and zipped XML within limits."""

import zipfile
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import ElementTree
from numpy.typing import NDArray

MAX_XML_BYTES = 256 << 20  # unzipped
MAX_XML_ELEMENTS = 3_000_000
MAX_TEXT_BYTES = 64 << 20

_BULK = "TiePoints"  # BlocksExchange's come after its photos, and can run to gigabytes


def read_text(path: Path, limit_bytes: int = MAX_TEXT_BYTES) -> str:
    if path.stat().st_size > limit_bytes:
        raise ValueError(f"{path.name} is larger than the limit of {limit_bytes >> 20:,} MiB")
    return path.read_text("utf-8-sig", errors="replace")


def read_xml(path: Path) -> Element:
    """The file's root, or that of the XML file inside it if it is a zip."""
    with path.open("rb") as file:
        if file.peek(2)[:2] != b"PK":
            return _parse(file)
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if name.lower().endswith(".xml")]
            if not names:
                raise ValueError(f"{path.name} holds no XML file")
            with archive.open("doc.xml" if "doc.xml" in names else names[0]) as member:
                return _parse(member)


def child(parent: Element, path: str) -> Element:
    if (found := parent.find(path)) is None:
        raise ValueError(f"a <{parent.tag}> has no <{path}>")
    return found


def number(parent: Element, path: str, default: float | None = None) -> float:
    if default is not None and parent.find(path) is None:
        return default
    return float(child(parent, path).text or "")


def numbers(text: str | None, *shape: int) -> NDArray[np.float64]:
    return np.array((text or "").split(), float).reshape(shape)


class _Limited:
    """A zip's header may lie about its size, so the bytes are counted as they come."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int = -1) -> bytes:
        if self._file.tell() > MAX_XML_BYTES:
            raise ValueError(f"its XML is larger than the limit of {MAX_XML_BYTES >> 20} MiB")
        return self._file.read(size)


def _parse(file: IO[bytes]) -> Element:
    starts = ElementTree.iterparse(_Limited(file), ["start"])
    root: Element = next(starts)[1]
    for count, (_, element) in enumerate(starts):
        if count > MAX_XML_ELEMENTS:
            raise ValueError(f"its XML has more than the limit of {MAX_XML_ELEMENTS:,} elements")
        if element.tag == _BULK:
            break
    return root
