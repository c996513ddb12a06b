"""Save and load tracks and motions. The files hold arrays and JSON, never code."""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.caution import Caution
from refpipe.core.contacts import Contact, Grip, Plant
from refpipe.core.motion import Camera, Motion
from refpipe.core.skeleton import Body, Pose
from refpipe.core.track import Track


def save_values(path: Path, values: dict[str, Any]) -> None:
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    rest = {name: value for name, value in values.items() if name not in arrays}
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, allow_pickle=False, json=np.array(json.dumps(rest, default=float)), **arrays)


def load_values(path: Path) -> dict[str, Any]:
    with np.load(path) as stored:
        arrays: dict[str, Array] = {name: stored[name] for name in stored.files}
    return dict(json.loads(str(arrays.pop("json"))) | arrays)


def save_track(path: Path, track: Track) -> None:
    save_values(path, {field.name: getattr(track, field.name) for field in fields(track)})


def load_track(path: Path) -> Track:
    values = load_values(path)
    values.update(size=tuple(values["size"]), cuts=tuple(values["cuts"]))
    return Track(**values)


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
    }
    if camera := motion.camera:
        values |= {f"camera_{field.name}": getattr(camera, field.name) for field in fields(camera)}
    save_values(path, values)


def load_motion(path: Path) -> Motion:
    values = load_values(path)
    filmed = "camera_focal" in values
    return Motion(
        Body(**values["body"]),
        values["times"],
        Pose(values["hips"], values["rotations"].astype(float)),
        tuple(Plant(**plant | {"ball": tuple(plant["ball"])}) for plant in values["plants"]),
        values["confidence"],
        Camera(*(values[f"camera_{field.name}"] for field in fields(Camera))) if filmed else None,
        tuple(Caution(**caution) for caution in values["cautions"]),
        tuple(Contact(**one | {"point": tuple(one["point"])}) for one in values.get("contacts", ())),
        tuple(Grip(**grip) for grip in values.get("grips", ())),
        values.get("doubt"),
    )
