"""Whether the same crop gives the same count, however it was imaged.

    python benchmarks/steadiness.py DATA [--model NAME]

DATA holds rice-frames. Each row gives its case that is furthest from the plain frame's count.
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
import rasterio

import paddycount
from paddycount.imagery.raster import Size, resize
from paddycount.simulate.flight import write_flight
from paddycount.simulate.mosaic import write_mosaic
from paddycount.simulate.trial import plant_trial

FRAMES = {"FSF1E_DJI_0055": 0.5, "FSF2L_DJI_0004": 0.3}  # with the mm/px that come with the data
FLIGHT_GSD_MM = 3.3


def in_light(pixels, gains):
    """Gains act on linear light, as exposure and white balance do."""
    levels = 255 * ((np.arange(256)[:, None] / 255) ** 2.2 * gains).clip(0, 1) ** (1 / 2.2)
    return cv2.LUT(pixels, levels.round().astype(np.uint8)[:, None])


def turned(pixels):
    height, width = pixels.shape[:2]
    side = round((width + height) / 2**0.5)
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 45, 1)
    matrix[:, 2] += (side - width) / 2, (side - height) / 2
    return cv2.warpAffine(pixels, matrix, (side, side))


def counted(path, model, **options):
    """None where the image is refused."""
    with tempfile.TemporaryDirectory() as out:
        return paddycount.count(path, out, model=model, **options).images[0].count


def frame_rows(path, gsd_mm, model, folder):
    """The plain count, and for each row its counts by case."""
    pixels = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)

    def photo(changed, **options):
        cv2.imwrite(str(folder / "photo.jpg"), changed[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])
        return counted(folder / "photo.jpg", model, **options)

    def mosaic(mm):
        size = Size(*pixels.shape[1::-1]).zoomed(gsd_mm / mm)
        place = "EPSG:32650", rasterio.Affine(mm / 1000, 0, 500_000, 0, -mm / 1000, 3_500_000)
        with rasterio.open(folder / "mosaic.tif", "w", "GTiff", *size, 3, *place, "uint8") as file:
            file.write(resize(pixels, size).transpose(2, 0, 1))
        return counted(folder / "mosaic.tif", model)

    def blurred(mm):
        return cv2.GaussianBlur(pixels, (0, 0), mm / gsd_mm)

    spoilt = {
        "haze": cv2.addWeighted(pixels, 0.75, pixels, 0, 0.25 * 220),
        "blur": blurred(2),
        "warm": in_light(pixels, (1.25, 1, 0.75)),
        "cool": in_light(pixels, (0.8, 1, 1.3)),
        "+1 stop": in_light(pixels, (2, 2, 2)),
        "−1 stop": in_light(pixels, (0.5, 0.5, 0.5)),
    }
    return counted(path, model, gsd=gsd_mm), {
        "A mosaic at 1 to 2 mm/px": {mm: mosaic(mm) for mm in (1, 1.2, 1.4, 1.45, 1.7, 2)},
        "`--gsd` off by up to 20%": {
            f"× {share}": counted(path, model, gsd=gsd_mm * share) for share in (0.8, 1.02, 1.2)
        },
        "No scale": {"": counted(path, model)},
        "Haze of 25%, blur of σ 2 mm, a cast, ±1 stop": {
            name: photo(changed, gsd=gsd_mm) for name, changed in spoilt.items()
        },
        "The same with no scale": {name: photo(changed) for name, changed in spoilt.items()},
        "Turned by 45° with black corners, no scale": {"": photo(turned(pixels))},
        "A mosaic at 3 to 9.9 mm/px": {mm: mosaic(mm) for mm in (3, 4, 5, 6, 8, 9.9)},
        "Blur of σ 3 to 6 mm": {mm: photo(blurred(mm), gsd=gsd_mm) for mm in (3, 4, 6)},
    }


def flight_against_mosaic(seed, model, folder):
    trial = plant_trial(seed, heading_deg=25, detail_mm=FLIGHT_GSD_MM)
    write_flight(trial, folder / f"flight-{seed}", seed=seed)
    mosaic = write_mosaic(trial, folder / f"{seed}.tif", gsd_mm=FLIGHT_GSD_MM)
    flown = paddycount.count(folder / f"flight-{seed}", folder / f"run-{seed}", model=model).total
    return flown / counted(mosaic.path, model) - 1


def worst(counts, plain):
    changes = {case: count / plain - 1 for case, count in counts.items() if count is not None}
    refused = [str(case) for case in counts if case not in changes]
    parts = []
    if changes:
        case = max(changes, key=lambda case: abs(changes[case]))
        parts.append(f"{changes[case]:+.1%}" + (f" ({case})" if case else ""))
    return "; ".join(parts + [f"no count at {', '.join(refused)}"] * bool(refused))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, model = Path(scratch), options.model
        frames = [
            frame_rows(options.data / f"rice-frames/val/{name}.jpg", gsd_mm, model, folder)
            for name, gsd_mm in FRAMES.items()
        ]
        print("| Change |", " | ".join(FRAMES), "|\n|---|---|---|")
        print("| None: the count |", " | ".join(str(plain) for plain, _ in frames), "|")
        for row in frames[0][1]:
            print(f"| {row} |", " | ".join(worst(rows[row], plain) for plain, rows in frames), "|")
        changes = (flight_against_mosaic(seed, model, folder) for seed in (11, 12, 13))
        print("\nSimulated flights against their mosaics:", *(f"{one:+.1%}" for one in changes))


if __name__ == "__main__":
    main()
