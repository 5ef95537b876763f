"""`export`: a model into files for edge runtimes, each run and compared before it is kept."""

import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from paddycount import folders
from paddycount.datasets.augment import Sample, SamplePool
from paddycount.datasets.reading import read_dataset, without_damaged
from paddycount.datasets.samples import load_samples
from paddycount.detect.detector import Detector
from paddycount.detect.model import WORKING_GSD_MM, load_model
from paddycount.detect.runtime import OpenVino, Runtime, as_planes, read_graph
from paddycount.detect.tiling import PADDING_GREY
from paddycount.errors import InputError, UsageError, needs_extra
from paddycount.evaluation.metrics import Scores, score
from paddycount.evaluation.scoring import MAP_FLOOR
from paddycount.exporting.model_file import read_weights, write_graph
from paddycount.exporting.onnx_export import to_onnx
from paddycount.exporting.quantising import compared, keeps_accuracy, quantise
from paddycount.imagery.photo import open_photo
from paddycount.imagery.raster import ArrayRaster
from paddycount.nn.network import fuse
from paddycount.offline import import_offline
from paddycount.simulate.scene import random_scene

FORMATS = ("onnx", "onnx-int8", "openvino", "ncnn")
NCNN_SIDE_PX = 640
_SCENE_SEEDS = range(5_000_000, 5_000_008)  # none of which the shipped models trained on
_MOST_IMAGES = 100


@dataclass(frozen=True)
class Exported:
    format: str
    files: list[Path]  # empty if it was refused
    comparison: str  # its figures against its source's


def export(
    model: str | Path | None,
    out: str | Path,
    *,
    formats: Sequence[str] = FORMATS,
    data: str | Path | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> list[Exported]:
    """Write a model for edge runtimes. Each file is run, and refused if it lost accuracy.

    Args:
        model: A shipped model's name, or a model file with its safetensors beside it.
        out: The folder, in which each format gets a folder of its own.
        formats: Any of "onnx", "onnx-int8", "openvino" and "ncnn".
        data: Labelled images to compare on; by default, simulated scenes.
        say: Called with each note for the user.

    Returns:
        For each format, its `files` and its `comparison` with the source. One that loses over
        1 point of mAP@0.5, or 2% of the count, has no files.
    """
    formats = [formats] if isinstance(formats, str) else formats
    if unknown := set(formats) - set(FORMATS):
        raise UsageError(f"Unknown format {min(unknown)!r}: use {', '.join(FORMATS)}")
    out, exporter, notes = Path(out), _Exporter(model, data), list[str]()
    with folders.publishing(out, [f"{name}/*" for name in formats], notes) as staging:
        figures = {name: exporter.export(name, staging / name) for name in dict.fromkeys(formats)}
    for note in notes:
        say(note)
    return [Exported(name, sorted(out.glob(f"{name}/*")), figures[name]) for name in figures]


class _Exporter:
    def __init__(self, model: str | Path | None, data: str | Path | None) -> None:
        self.model = load_model(model)
        self.network = read_weights(self.model.weights_path, self.model.settings.arch)
        self.graph = to_onnx(self.network)
        self.settings = replace(self.model.settings, tile_px=NCNN_SIDE_PX)
        self.samples = _scenes() if data is None else self._labelled(Path(data))
        self._source_scores: dict[bytes, Scores] = {}

    def _labelled(self, data: Path) -> list[Sample]:
        dataset = without_damaged(read_dataset(data))
        images = dataset.split(dataset.scored_split)[:_MOST_IMAGES]
        detector = Detector(self.model)
        zooms = [detector.find_zoom(open_photo(image.path)) for image in images]
        return load_samples(images, zooms, Path(tempfile.gettempdir()))

    def export(self, name: str, folder: Path) -> str:
        """Leaves `folder` only if it kept its accuracy. Returns the figures either way."""
        # A model that is 8-bit already was calibrated on its own data, so it is passed on as it is.
        is_8_bit = b"QuantizeLinear" in self.model.onnx
        as_it_is = name == "openvino" or (name == "onnx-int8" and is_8_bit)
        source = self.model.onnx if as_it_is else self.graph
        if source not in self._source_scores:
            self._source_scores[source] = self._score(OpenVino(source, 1))
        before = self._source_scores[source]
        if not before.counted.any() or not before.true.any():
            raise UsageError("Nothing is found or labelled in the check images: give other --data")
        folder.mkdir()
        after = self._score(self._write(name, source, as_it_is, folder))
        if keeps_accuracy(before, after):
            (folder / "settings.json").write_text(self.model.settings.to_json())
        else:
            shutil.rmtree(folder)
        return compared(before, after)

    def _write(self, name: str, source: bytes, as_it_is: bool, folder: Path) -> Runtime:
        """Returns a runtime of the files that were written."""
        if name == "ncnn":
            return self._write_ncnn(folder)
        if name == "openvino":
            return self._write_openvino(folder)
        if name == "onnx":
            return self._write_onnx(folder, source, "float")
        small = source if as_it_is else quantise(source, [SamplePool(self.samples)])
        return self._write_onnx(folder, small, "8-bit")

    def _score(self, runtime: Runtime) -> Scores:
        """Every tile is padded to ncnn's fixed size, so that all formats see the same pixels."""

        def padded(tile: NDArray[np.uint8]) -> NDArray[np.float32]:
            room = [(0, 0), *((0, NCNN_SIDE_PX - side) for side in tile.shape[1:3]), (0, 0)]
            return runtime(np.pad(tile, room, constant_values=PADDING_GREY))

        model = replace(self.model, settings=self.settings)
        detector = Detector(model, floor=MAP_FLOOR, runtime=padded)
        found = [detector.detect(ArrayRaster(one.pixels), one.zoom) for one in self.samples]
        return score(found, [one.boxes for one in self.samples], model.threshold)

    def _write_onnx(self, folder: Path, graph: bytes, arithmetic: str) -> Runtime:
        settings = replace(self.model.settings, card=self.model.card | {"arithmetic": arithmetic})
        return OpenVino(write_graph(folder / "model.onnx", graph, settings).path.read_bytes(), 1)

    def _write_openvino(self, folder: Path) -> Runtime:
        path = folder / "model.xml"
        import_offline("openvino").save_model(read_graph(self.model.onnx), path, False)
        return OpenVino(path, 1)

    def _write_ncnn(self, folder: Path) -> Runtime:
        with needs_extra("export"):
            ncnn, converter = import_offline("ncnn"), shutil.which("pnnx", path=str(files("pnnx")))
        shape = (1, 3, NCNN_SIDE_PX, NCNN_SIDE_PX)
        with tempfile.TemporaryDirectory() as work, warnings.catch_warnings(action="ignore"):
            traced = torch.jit.trace(fuse(self.network), torch.zeros(shape), check_trace=False)  # type: ignore[no-untyped-call]
            traced.save(Path(work, "model.pt"))
            call = [
                str(converter),
                "model.pt",
                f"inputshape=[{','.join(map(str, shape))}]",
                "fp16=0",
            ]
            subprocess.run(call, cwd=work, capture_output=True, check=True)
            param, weights = (
                shutil.move(Path(work, f"model.ncnn.{e}"), folder) for e in ("param", "bin")
            )
        net = ncnn.Net()
        # Pixel coordinates are computed inside the graph, and 16-bit floats would round them.
        net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = net.opt.use_fp16_packed = False
        net.opt.use_bf16_storage = False
        if net.load_param(param) or net.load_model(weights):
            raise InputError(f"{self.model.path}: ncnn cannot run its conversion of this network")

        def run(images: NDArray[np.uint8]) -> NDArray[np.float32]:
            planes = as_planes(images)[0]
            with net.create_extractor() as extractor:
                extractor.input("in0", ncnn.Mat(planes).clone())
                return np.array(extractor.extract("out0")[1])[None]

        return run


def _scenes() -> list[Sample]:
    scenes = (random_scene(seed, NCNN_SIDE_PX, WORKING_GSD_MM) for seed in _SCENE_SEEDS)
    return [Sample(scene.pixels, scene.boxes) for scene in scenes]
