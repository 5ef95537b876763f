"""Super-resolving images piece by piece, so that memory is bounded and a stopped run resumes."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from paddycount.datasets.cutting import write_jpeg
from paddycount.datasets.dataset import LabelledImage
from paddycount.datasets.writing import SizedImage
from paddycount.detect.tiling import Tile, plan_tiles
from paddycount.errors import UsageError, needs_extra
from paddycount.files import replacing
from paddycount.imagery.photo import open_photo
from paddycount.imagery.raster import Pixels, Size, Window, resize

PIECE_PX, MARGIN_PX = 384, 32
MOST_SCALE = 4
Progress = Callable[[str, float, float], None]  # the stage, and its work done and in all


@dataclass(frozen=True)
class Upscaler:
    enlarge: Callable[[Pixels], Pixels]  # by any whole factor
    sha256: str  # of its weights


def as_upscaler(weights: str | Path | Upscaler | None) -> Upscaler | None:
    if weights is None or isinstance(weights, Upscaler):
        return weights
    with needs_extra("superres"):
        from paddycount.datasets.esrgan import load_network

        return Upscaler(*load_network(weights))


def check_scale(scale: int) -> None:
    if not 1 <= scale <= MOST_SCALE:
        raise UsageError(f"--super-scale must be from 1 to {MOST_SCALE}, not {scale}")


def super_resolve(
    images: Sequence[LabelledImage],
    paths: Sequence[Path],
    upscaler: Upscaler,
    scale: int,
    progress: Progress,
) -> list[SizedImage]:
    """Write each image to its path, at `scale` times its size. Those already there are kept."""
    sizes = [open_photo(image.path).size for image in images]
    plans = [
        {
            path.with_name(f".pieces-{path.stem}") / f"{number}.npy": tile
            for number, tile in enumerate(plan_tiles(size, PIECE_PX, MARGIN_PX))
        }
        for size, path in zip(sizes, paths, strict=True)
    ]
    # Only the work that is left is reported, or the time estimate would count the rest as speed.
    left = [plan for plan, path in zip(plans, paths, strict=True) if not path.exists()]
    total = sum(_area(tile) for plan in left for file, tile in plan.items() if not file.exists())
    done = 0
    for image, path, plan in zip(images, paths, plans, strict=True):
        folder = next(iter(plan)).parent
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            pixels = open_photo(image.path).whole(1).pixels
            whole = np.empty((scale * pixels.shape[0], scale * pixels.shape[1], 3), np.uint8)
            for file, tile in plan.items():
                if not file.exists():
                    progress("Super-resolving", done, total)
                    with replacing(file) as partial:
                        np.save(partial, _core(pixels, tile, upscaler, scale))
                    done += _area(tile)
                whole[Window(*(scale * edge for edge in tile.core)).slices] = np.load(file)
            write_jpeg(path, whole)
        shutil.rmtree(folder, ignore_errors=True)
    progress("Super-resolving", total, total)
    return [
        SizedImage(path, image.boxes * scale, size.zoomed(scale))
        for image, path, size in zip(images, paths, sizes, strict=True)
    ]


def super_resolve_in_place(
    images: Sequence[LabelledImage],
    originals: Path | None,
    folder: Path,
    upscaler: Upscaler,
    progress: Progress,
) -> list[LabelledImage]:
    """Stand-ins of the same size, in `folder`.

    An image that was enlarged from its namesake in `originals` is made from that instead.
    """
    paths = [folder / f"{number}-{image.path.stem}.jpg" for number, image in enumerate(images)]
    sources = {path.name: path for path in originals.iterdir()} if originals else {}
    enlarged = [n for n, i in enumerate(images) if i.path.name in sources and not paths[n].exists()]
    small = [replace(images[n], path=sources[images[n].path.name]) for n in enlarged]
    large = [folder / f"large-{paths[n].name}" for n in enlarged]
    super_resolve(small, large, upscaler, MOST_SCALE, progress)
    for number, path in zip(enlarged, large, strict=True):
        size = open_photo(images[number].path).size
        write_jpeg(paths[number], resize(open_photo(path).whole(1).pixels, size))
        path.unlink()
    return list(super_resolve(images, paths, upscaler, 1, progress))


def _area(tile: Tile) -> int:
    left, top, right, bottom = tile.window
    return (right - left) * (bottom - top)


def _core(pixels: Pixels, tile: Tile, upscaler: Upscaler, scale: int) -> Pixels:
    piece = pixels[tile.window.slices]
    large = resize(upscaler.enlarge(piece), Size(*piece.shape[1::-1]).zoomed(scale))
    inside = np.subtract(tile.core, tile.window[:2] * 2) * scale
    return large[Window(*inside.tolist()).slices]
