"""Finding the images among files and folders, each once, under a name that tells it apart."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from paddycount.errors import InputError, UsageError
from paddycount.imagery.mosaic_files import is_band_file
from paddycount.wording import quantity

IMAGE_SUFFIXES = {".jp2", ".jpg", ".jpeg", ".mpo", ".png", ".tif", ".tiff", ".vrt"}
# Pictures that cannot be read: worth a word, unless there is a twin that can.
_UNREAD_SUFFIXES = {".arw", ".bmp", ".cr2", ".cr3", ".dng", ".heic", ".nef", ".webp"}
# What else a shell's `card/*` brings along.
_VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".mts", ".webm", ".wmv"}
_CARD_SUFFIXES = {".bin", ".db", ".lrf", ".mrk", ".nav", ".obs", ".srt", *_VIDEO_SUFFIXES}
# And what `mosaic/*` does: world files, projections, overviews and masks.
_SIDE_CAR = re.compile(r"\.(aux\.xml|(tf|tif|pg|png|jg|jpg|j2)w|wld|prj|ovr|msk)$", re.IGNORECASE)
_SYSTEM_FOLDERS = {"$RECYCLE.BIN", "System Volume Information", "__MACOSX", "@eaDir", "lost+found"}


@dataclass(frozen=True)
class InputImage:
    name: str  # relative to the inputs' common folder, with forward slashes
    path: Path
    tiles: tuple[str, ...] = ()  # of a mosaic in tiles: their names in the folder of `path`

    def stamp(self) -> str:
        """Changes whenever the image's file does, or any of its tiles."""
        files = [self.path.with_name(tile) for tile in self.tiles] or [self.path]
        return " ".join(map(file_stamp, files))


@dataclass(frozen=True)
class Discovery:
    sources: list[InputImage]  # in order of name
    notes: list[str]


def discover(
    inputs: Sequence[Path],
    is_result: Callable[[Path], bool] = lambda path: False,
    is_output_folder: Callable[[Path], bool] = lambda folder: False,
) -> Discovery:
    """Results are passed over, and so are output folders that are not inputs themselves."""
    roots = [Path(os.path.abspath(path)) for path in inputs]  # noqa: PTH100 (links keep their names)
    seen: set[Path] = set()
    images: list[Path] = []
    others: list[Path] = []
    notes: list[str] = []

    def skip(path: Path, is_folder: bool) -> bool:
        if is_result(path):
            return True
        if not is_folder or path in roots or not is_output_folder(path):
            return False
        if any(map(_is_image, _walk(path, lambda inner, _: is_result(inner), set()))):
            notes.append(
                f"Passed over the images in the output folder {_printable(path.name)}. "
                "Name it as an input to count them."
            )
        return True

    for root, given in sorted(zip(roots, inputs, strict=True)):
        if not root.exists():
            raise UsageError(f"{given}: no such file or folder")
        if root.is_dir():
            for path in _walk(root, skip, seen):
                (images if _is_image(path) else others).append(path)
        elif root.name.startswith("._"):
            continue
        elif _is_clutter(root):
            others.append(root)
        elif _is_new(root.resolve(), seen):
            images.append(root)  # named outright, so it is tried and any failure is listed

    twins = {path.with_suffix("") for path in images if _is_image(path)}
    images = [path for path in images if not _is_unread(path) or path.with_suffix("") not in twins]
    if unread := [p for p in others if _is_unread(p) and p.with_suffix("") not in twins]:
        notes.append(
            f"Passed over {quantity(len(unread), 'picture')} in a format that is not read, such as "
            f"{_printable(unread[0].name)}. Convert them to JPEG, PNG or TIFF."
        )
    # With no colour photo beside them, band files stay, to be refused with the cause.
    bands = set(filter(is_band_file, images))
    if 0 < len(bands) < len(images):
        images = [path for path in images if path not in bands]
        notes.append(
            f"Passed over {quantity(len(bands), 'file')} of one band, such as "
            f"{_printable(min(bands).name)}: panicles are counted in the colour photos."
        )
    videos = [path for path in others if path.suffix.lower() in _VIDEO_SUFFIXES]
    if videos and not images:
        notes.append(_advice_on_video(videos[0]))
    name = _namer([root if root.is_dir() else root.parent for root in roots])
    return Discovery(sorted(map(name, images), key=lambda source: source.name), notes)


def file_stamp(path: Path) -> str:
    """Changes whenever the file does: the change time catches a restored modification time."""
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def is_picture_name(name: str) -> bool:
    return Path(name).suffix.lower() in IMAGE_SUFFIXES | _UNREAD_SUFFIXES


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def _walk(folder: Path, skip: Callable[[Path, bool], bool], seen: set[Path]) -> Iterator[Path]:
    real_folder = folder.resolve()
    if not _is_new(real_folder, seen):
        return
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
    for entry in entries:
        path = folder / entry.name
        if (
            entry.name.startswith(".")
            or entry.name in _SYSTEM_FOLDERS
            or skip(path, entry.is_dir())
        ):
            continue
        if entry.is_dir():
            yield from _walk(path, skip, seen)
        elif entry.is_file():
            if _is_new(path.resolve() if entry.is_symlink() else real_folder / entry.name, seen):
                yield path
        elif not path.exists():
            yield path  # a broken link is a missing photo, to be listed as such


def _is_new(real_path: Path, seen: set[Path]) -> bool:
    is_new = real_path not in seen
    seen.add(real_path)
    return is_new


def _is_unread(path: Path) -> bool:
    return path.suffix.lower() in _UNREAD_SUFFIXES


def _is_clutter(path: Path) -> bool:
    return path.suffix.lower() in _CARD_SUFFIXES or bool(_SIDE_CAR.search(path.name))


def _advice_on_video(path: Path) -> str:
    name = _printable(path.name)
    return (
        f'{name} is a video. Take a frame every two seconds with: ffmpeg -i "{name}" -vf fps=0.5 '
        "-q:v 2 frame%04d.jpg. Frames carry no lens, height or position, so a density needs --gsd, "
        "and a total or plots need them aligned in a photogrammetry project, given as --cameras."
    )


def _namer(folders: list[Path]) -> Callable[[Path], InputImage]:
    if len({folder.anchor for folder in folders}) != 1:  # Windows drives share no folder
        return lambda path: InputImage(
            _printable(path.as_posix().replace(":", "").lstrip("/")), path
        )
    depth = len(Path(os.path.commonpath(folders)).parts)
    return lambda path: InputImage(_printable("/".join(path.parts[depth:])), path)


def _printable(name: str) -> str:
    """A name in a legacy encoding keeps its bytes, as escapes, so that it can be written out."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
