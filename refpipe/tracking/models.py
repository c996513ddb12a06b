"""Find MediaPipe's model files, or fetch them once. This is refpipe's only use of the network."""

import hashlib
import os
import shutil
import subprocess
import tarfile
import tempfile
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

import platformdirs

from refpipe.errors import SetupError

# Google's own package (Apache-2.0). The mediapipe wheel holds no models.
PACKAGE = "@mediapipe/pose@0.5.1675469404"
ADDRESS = f"https://cdn.jsdelivr.net/npm/{PACKAGE}"
DETECTOR, FULL, HEAVY = (
    "pose_solution_packed_assets.data",
    "pose_landmark_full.tflite",
    "pose_landmark_heavy.tflite",
)
SHA256 = {
    DETECTOR: "a63c614bef30d35947f13be361820b1e4e3bec9cfeebf4d11216a18373108e85",
    FULL: "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
    HEAVY: "59e42d71bcd44cbdbabc419f0ff76686595fd265419566bd4009ef703ea8e1fe",
}


@dataclass(frozen=True)
class Models:
    detector: Path
    full: Path
    heavy: Path


def cache_folder() -> Path:
    return Path(os.environ.get("REFPIPE_CACHE") or platformdirs.user_cache_dir("refpipe")) / "models"


def faulty(folder: Path) -> list[str]:
    """Return the model files that are missing from a folder, or differ from Google's."""
    return [
        name
        for name, digest in SHA256.items()
        if not (folder / name).is_file() or hashlib.sha256((folder / name).read_bytes()).hexdigest() != digest
    ]


def _from_npm(names: list[str]) -> Iterator[tuple[str, bytes]]:
    if npm := shutil.which("npm"):
        with tempfile.TemporaryDirectory() as scratch:
            command = [npm, "pack", "--silent", "--ignore-scripts", PACKAGE]
            subprocess.run(command, cwd=scratch, check=True, capture_output=True, timeout=600)
            with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
                for name in names:
                    if member := archive.extractfile(f"package/{name}"):
                        yield name, member.read()


def _from_web(names: list[str], address: str) -> Iterator[tuple[str, bytes]]:
    for name in names:
        with urllib.request.urlopen(f"{address}/{name}", timeout=60) as response:
            yield name, response.read()


def fetch(folder: Path, address: str = ADDRESS) -> None:
    """Fill a folder with the models: through npm where there is one, else from the web."""
    folder.mkdir(parents=True, exist_ok=True)
    for source in (_from_npm, lambda names: _from_web(names, address)):
        if names := faulty(folder):
            with suppress(OSError, HTTPException, subprocess.SubprocessError, tarfile.TarError):
                for name, content in source(names):
                    if hashlib.sha256(content).hexdigest() == SHA256[name]:
                        partial = folder / f".{name}.{os.getpid()}"
                        partial.write_bytes(content)
                        partial.replace(folder / name)
    if names := faulty(folder):
        raise SetupError(
            f"The pose models could not be fetched whole ({', '.join(names)}).",
            f"Connect to the internet and run again, or download them from {address}/ "
            "on another machine and pass their folder with --model-dir.",
        )


def find_models(model_dir: Path | None = None, announce: Callable[[str], None] = lambda _: None) -> Models:
    """Return the models in the user's folder, else in the cache, else fetch them into the cache."""
    folder = cache_folder()
    if model_dir is not None:
        if names := faulty(model_dir):
            raise SetupError(
                f"{model_dir} lacks a whole copy of {', '.join(names)}.",
                "Run `refpipe doctor --fetch` on a machine that is online, and copy the folder that it "
                "names.",
            )
        folder = model_dir
    elif faulty(folder):
        announce("Fetching the pose models (37 MB, once)")
        fetch(folder)
    return Models(folder / DETECTOR, folder / FULL, folder / HEAVY)
