"""Check that each supported platform installs from wheels alone, at both ends of Python's range.

uv resolves for another platform from the packages' metadata, so nothing is installed.
"""

import os
import re
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

PROJECT = Path(__file__).parents[1] / "pyproject.toml"
EXTRAS = ("cluster", "export", "review", "superres", "train")
# As docs/install.md lists them.
PLATFORMS = {
    "x86_64-pc-windows-msvc": (*EXTRAS, "gpu"),
    "x86_64-manylinux_2_28": (*EXTRAS, "gpu"),
    "aarch64-manylinux_2_35": EXTRAS,
    "aarch64-apple-darwin": EXTRAS,
    "x86_64-apple-darwin": ("cluster", "review"),
}
MACOS = "15.0"  # rasterio has no wheel for an earlier one on Intel with Python 3.14


def python_ends() -> tuple[str, str]:
    stated = tomllib.loads(PROJECT.read_text("utf-8"))["project"]["requires-python"]
    oldest, beyond = map(int, re.findall(r"3\.(\d+)", stated))
    return f"3.{oldest}", f"3.{beyond - 1}"


def fault(platform: str, python: str) -> str:
    call = [sys.executable, "-m", "uv", "pip", "compile", PROJECT, "--only-binary=:all:"]
    call += ["--no-python-downloads", f"--python-platform={platform}", f"--python-version={python}"]
    call += [f"--extra={extra}" for extra in PLATFORMS[platform]]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": MACOS}
    done = subprocess.run(call, capture_output=True, text=True, env=environment)
    if done.returncode:
        return done.stderr
    # Both builds of ONNX Runtime install the same files, and the later one wins.
    return "onnxruntime would displace onnxruntime-gpu" * ("onnxruntime==" in done.stdout)


if __name__ == "__main__":
    targets = list(product(PLATFORMS, python_ends()))
    with ThreadPoolExecutor(4) as pool:
        faults = list(pool.map(lambda target: fault(*target), targets))
    for (platform, python), cause in zip(targets, faults, strict=True):
        print(f"{platform}, Python {python}: {cause or 'ok'}")
    sys.exit(any(faults))
