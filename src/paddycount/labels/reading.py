"""Reading a dataset."""

from pathlib import Path

import numpy as np
import yaml

from paddycount import boxes as box_math
from paddycount.imagery.photo import open_photo
from paddycount.labels.dataset import Dataset, LabelledImage


def read_dataset(source: Path) -> Dataset:
    path = source / "data.yaml" if source.is_dir() else source
    layout = yaml.safe_load(path.read_bytes())
    splits = {}
    for split in layout.keys() & {"train", "val", "test"}:
        images = []
        for image in sorted((path.parent / layout[split]).iterdir()):
            label = path.parent / "labels" / split / f"{image.stem}.txt"
            rows = np.array(label.read_text().split(), np.float32).reshape(-1, 5)
            boxes = box_math.from_centres(rows[:, 1:] * np.tile(open_photo(image).size, 2))
            images.append(LabelledImage(image, boxes))
        splits[split] = images
    return Dataset(path, splits)
