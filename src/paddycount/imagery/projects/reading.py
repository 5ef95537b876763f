"""Finding a project's camera file, and handing it to the reader of its format."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError

from pyproj.exceptions import CRSError, ProjError

from paddycount.errors import InputError, UsageError
from paddycount.imagery.projects.alignment import Alignment
from paddycount.imagery.projects.blocks_exchange import read_blocks_exchange
from paddycount.imagery.projects.documents import read_xml
from paddycount.imagery.projects.metashape import read_metashape
from paddycount.imagery.projects.opendronemap import read_reconstruction, read_shots
from paddycount.imagery.projects.pix4d import CAMERAS_ENDING, read_pix4d
from paddycount.tables.ids import some

_FORMATS = (
    "Give an OpenDroneMap project's folder or reconstruction.json, a Metashape .psx or camera "
    "export (XML), a Pix4D project's folder, or a BlocksExchange XML"
)
# Where a project's folder keeps its cameras, the best source first.
_PLACES = (
    *("opensfm/reconstruction.json", "reconstruction.json"),
    *("odm_report/shots.geojson", "shots.geojson"),
    *(f"{folder}*{CAMERAS_ENDING}" for folder in ("", "params/", "1_initial/params/")),
    *("*.psx", "*.psz", "BlocksExchange*.xml", "AT/BlocksExchange*.xml", "*.xml"),
)


def read_project(path: Path) -> list[Alignment]:
    """The alignments that have cameras, the one to prefer first."""
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder")
    with naming(path):
        file = _camera_file(path)
    with naming(file):
        alignments = [alignment for alignment in _read(file) if alignment.cameras]
        if not alignments:
            raise ValueError("none of its cameras is aligned. Align the photos, and save it again")
    return alignments


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Whatever a reader trips on in a stranger's file becomes an InputError."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror or error}") from error
    except (CRSError, ProjError) as error:
        raise InputError(f"{path}: its coordinate system is not known ({error})") from error
    except KeyError as error:
        raise InputError(f"{path}: not a whole project: {error} is missing") from error
    except (
        *(ParseError, json.JSONDecodeError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
        *(TypeError, AttributeError, LookupError, ArithmeticError),
    ) as error:
        raise InputError(f"{path}: the file is damaged, or is no project ({error})") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def _camera_file(path: Path) -> Path:
    if path.suffix.lower() == ".p4d":  # the project's folder has its name
        path = path.with_suffix("")
    elif path.suffix == ".files":
        return path.with_suffix(".psx")
    elif path.is_file():
        is_pix4ds = path.suffix in (".txt", ".xyz", ".prj") and CAMERAS_ENDING not in path.name
        if not (is_pix4ds and any(path.parent.glob(f"*{CAMERAS_ENDING}"))):
            return path
        path = path.parent
    for place in _PLACES:
        names = (file for file in path.glob(place) if not file.name.endswith(".aux.xml"))
        if found := sorted(file for file in names if not file.name.startswith(".")):
            if len(found) > 1:
                raise ValueError(f"name one of its projects: {some(file.name for file in found)}")
            return found[0]
    raise ValueError(f"holds no project. {_FORMATS}")


def _read(file: Path) -> list[Alignment]:
    suffix = file.suffix.lower()
    if file.name.endswith(CAMERAS_ENDING):
        return read_pix4d(file)
    if suffix == ".geojson":
        return read_shots(file)
    if suffix == ".json":
        return read_reconstruction(file)
    if suffix in (".xml", ".xmlz", ".psx", ".psz"):
        document = read_xml(file)
        if document.tag == "BlocksExchange":
            return read_blocks_exchange(document)
        if document.tag == "document":
            return read_metashape(file, document)
    raise ValueError(f"not a project that is read. {_FORMATS}")
