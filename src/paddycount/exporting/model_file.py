"""Writing a model file with its safetensors, and reading those back for more training."""

from pathlib import Path

import onnx
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from paddycount.detect.model import METADATA_KEY, Model, Settings
from paddycount.errors import InputError
from paddycount.files import replacing
from paddycount.nn.network import Network, build_network


def write_graph(path: Path, graph: bytes, settings: Settings) -> Model:
    proto = onnx.load_from_string(graph)
    onnx.helper.set_model_props(proto, {METADATA_KEY: settings.to_json()})
    model = Model(path.name, path, proto.SerializeToString(), settings)
    with replacing(path) as partial:
        partial.write_bytes(model.onnx)
    return model


def write_weights(path: Path, network: Network) -> None:
    with replacing(path) as partial:
        partial.write_bytes(save({k: v.contiguous() for k, v in network.state_dict().items()}))


def read_weights(path: Path, arch: str) -> Network:
    try:
        weights = load_file(path)
        network = build_network(arch, weights)
        network.load_state_dict(weights)
    except FileNotFoundError as error:
        raise InputError(
            f"{path} is missing. Training from a model, or exporting it, needs the weights that "
            "`train` left beside it."
        ) from error
    except (KeyError, RuntimeError, SafetensorError) as error:
        raise InputError(f"{path}: no weights for {arch} can be read from it") from error
    return network.eval()
