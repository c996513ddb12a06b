"""Save and load tracks and motions. The files hold arrays and JSON, never code."""

import json
from dataclasses import asdict, fields
from itertools import count, takewhile
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.caution import Caution
from refpipe.core.contacts import Contact, Grip, HandShape, Plant
from refpipe.core.errors import RefpipeError
from refpipe.core.filmed.track import Track
from refpipe.core.motion import Camera, Motion
from refpipe.core.skeleton import Body, Pose


def save_values(path: Path, values: dict[str, Any]) -> None:
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    rest = {name: value for name, value in values.items() if name not in arrays}
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, allow_pickle=False, json=np.array(json.dumps(rest, default=float)), **arrays)


def load_values(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file, np.load(file) as stored:
            arrays: dict[str, Array] = {name: stored[name] for name in stored.files}
        return dict(json.loads(str(arrays.pop("json"))) | arrays)
    except (FileNotFoundError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise RefpipeError(f"{path} is missing or damaged.", "Make that result again.") from error


def save_track(path: Path, track: Track) -> None:
    save_values(path, {field.name: getattr(track, field.name) for field in fields(track)})


def load_track(path: Path) -> Track:
    values = load_values(path)
    values.update(size=tuple(values["size"]), cuts=tuple(values["cuts"]))
    return Track(**values)


def _camera_key(number: int, name: str) -> str:
    return f"camera{number + 1}_{name}" if number else f"camera_{name}"


def _cameras(values: dict[str, Any]) -> list[Camera]:
    stored = takewhile(lambda number: _camera_key(number, "focal") in values, count())
    return [Camera(*(values[_camera_key(n, field.name)] for field in fields(Camera))) for n in stored]


def save_motion(path: Path, motion: Motion) -> None:
    values = {
        "body": asdict(motion.body),
        "times": motion.times,
        "hips": motion.pose.hips,
        "rotations": motion.pose.rotations.astype(np.float32),
        "plants": [asdict(plant) for plant in motion.plants],
        "confidence": motion.confidence,
        "cautions": [asdict(caution) for caution in motion.cautions],
        "contacts": [asdict(contact) for contact in motion.contacts],
        "grips": [asdict(grip) for grip in motion.grips],
        "doubt": motion.doubt,
        "hand_shapes": [asdict(shape) for shape in motion.hand_shapes],
        "framing": motion.framing,
    }
    for number, camera in enumerate(filter(None, (motion.camera, *motion.other_cameras))):
        values |= {_camera_key(number, field.name): getattr(camera, field.name) for field in fields(camera)}
    save_values(path, values)


def load_motion(path: Path) -> Motion:
    values = load_values(path)
    cameras = _cameras(values)
    return Motion(
        Body(**values["body"]),
        values["times"],
        Pose(values["hips"], values["rotations"].astype(float)),
        tuple(Plant(**plant | {"ball": tuple(plant["ball"])}) for plant in values["plants"]),
        values["confidence"],
        cameras[0] if cameras else None,
        tuple(Caution(**caution) for caution in values["cautions"]),
        tuple(Contact(**one | {"point": tuple(one["point"])}) for one in values.get("contacts", ())),
        tuple(Grip(**grip) for grip in values.get("grips", ())),
        values.get("doubt"),
        tuple(cameras[1:]),
        tuple(HandShape(**one | {"angles": tuple(one["angles"])}) for one in values.get("hand_shapes", ())),
        values.get("framing", "full"),
    )
