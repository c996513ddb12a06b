"""An output folder, and its `blocking.json`. docs/output.md describes the format."""

import json
import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from refpipe.core.blocking import Blocking, Hold, Key, Timeline, Touch, exact_rate
from refpipe.core.caution import Caution
from refpipe.core.errors import RefpipeError, explained
from refpipe.core.filmed.framing import Framing
from refpipe.core.manner import Manner
from refpipe.core.options import Options
from refpipe.results import blocked as plan
from refpipe.results.blocked import Plan, ReviewSpan, Take, Takes
from refpipe.results.files import patiently

FORMAT = 1
BLEND, JSON, SHEET, REPORT, PEOPLE, REVIEW = (
    plan.BLEND, "blocking.json", "poses.png", "report.html", "people.png", "review.mp4",
)  # fmt: skip
FOOTAGE, SKELETON, ARCS = "media/footage.mp4", "media/skeleton.mov", "media/arcs.mov"
TRACK, SOLVED, MOTION = "data/track.npz", "data/solved.npz", plan.MOTION
SOUND = "media/sound.flac"  # from the review's first frame
CLOSEUPS = "data/closeups.npz"  # what was read of the hands and the face
SPARE_FRAMES = "data/spare-frames.zip"  # those that FOOTAGE leaves out, and another rate or key may need
OVERLAID = "data/overlays.txt"  # names all that SKELETON and ARCS were drawn from
VIEW_TRACK = "data/track-view{}.npz"
SPLINED = "splined.blend"
CORRECTIONS = "corrections.txt"  # the one file that the animator may change, and a run still replace
LOOP = "data/loop.npz"  # the stride that a cycle from words started from
BONE_MAP = "data/bone-map.toml"  # a copy of the user's, so that the result can be moved


@dataclass(frozen=True)
class Result(Takes):
    """A finished blocking."""

    settings: dict[str, Any]  # as recorded; `options` has those that keying needs, typed
    rig: str = "rig"
    warnings: tuple[Caution, ...] = ()
    notes: tuple[Caution, ...] = ()  # worth knowing, but no fault
    unreadable: tuple[int, ...] = ()  # frames of the keys whose silhouette does not read
    measurements: dict[str, Any] = field(default_factory=dict)
    source: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    framing: Framing = "full"
    saved_as: str = BLEND  # the file to work from, if the animator named a copy that they saved beside it

    @property
    def blend(self) -> Path:
        return self.folder / self.saved_as

    @property
    def clip(self) -> Path | None:
        """Where its footage was, in the project as it now lies."""
        way = self.source.get("path")
        return Path(os.path.normpath(self.folder / way)) if way else None

    @property
    def options(self) -> Options:
        return Options.read(self.settings)

    @property
    def plan(self) -> Plan:
        """What it takes to key this again."""
        return Plan(self.folder, self.takes, self.stage, self.options)

    @property
    def views(self) -> list[dict[str, Any]]:
        """The further views that were used: each one's `clip`, and its `offset` in seconds."""
        used = (view for view in self.source.get("views", ()) if view["match"])
        return [{"clip": view["name"], "offset": round(view["match"]["offset"], 4)} for view in used]

    def _take_json(self, take: Take) -> dict[str, Any]:
        blocking = take.blocking
        keys = [
            {"frame": key.frame, "time": round(key.time, 5), "kind": key.kind}
            | ({"side": key.side} if key.side else {})
            | {
                "role": key.role,
                "doubts": list(key.doubts),
                "pose_time": round(key.pose_time, 5),
                "confidence": round(key.confidence, 2),
                "doubtful": key.doubtful,
            }
            | {"reads": take is not self.takes[0] or key.frame not in self.unreadable}
            for key in blocking.keys
        ]
        return {
            "fps": round(blocking.timeline.fps, 6)
            if blocking.timeline.fps % 1
            else int(blocking.timeline.fps),
            "action": blocking.action,
            "name": take.name,
            "motion": take.motion_file,
            "timeline": {"first_frame": blocking.timeline.first_frame, "retime": blocking.timeline.retime},
            "keys": keys,
            "holds": [asdict(hold) for hold in blocking.holds],
            "contacts": [asdict(touch) for touch in blocking.contacts],
        } | ({"cycle": {"frames": blocking.cycle_frames}} if blocking.cycle_frames else {})

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "rig": self.rig,
            "framing": self.framing,
            **self._take_json(self.takes[0]),
            "other_takes": [self._take_json(take) for take in self.takes[1:]],
            "warnings": [asdict(caution) | {"frames": self.frames_of(caution)} for caution in self.warnings],
            "notes": [asdict(note) for note in self.notes],
            "views": self.views,
            "stage": asdict(self.stage),
            "measurements": self.measurements,
            "source": self.source,
            "settings": self.settings,
            "versions": self.versions,
        }

    def save(self) -> None:
        text = json.dumps(self.to_json(), indent=1, ensure_ascii=True, default=float)
        (self.folder / JSON).write_text(text + "\n", "utf-8")


def known_fields(kind: Any, data: dict[str, Any]) -> dict[str, Any]:
    """Return what a dataclass has fields for. A later version, or another tool, may have added more."""
    names = {known.name for known in fields(kind)}
    return {name: value for name, value in data.items() if name in names}


def _source(data: dict[str, Any]) -> dict[str, Any]:
    return data | {"style": known_fields(Manner, data["style"])} if "style" in data else data


def _take(data: dict[str, Any]) -> Take:
    keys = (
        Key(
            k["frame"],
            k["time"],
            k["kind"],
            k.get("side"),
            k["pose_time"],
            k["confidence"],
            k.get("role"),
            tuple(k.get("doubts", ())),
        )
        for k in data["keys"]
    )
    blocking = Blocking(
        Timeline(**known_fields(Timeline, data["timeline"]) | {"fps": float(exact_rate(data["fps"]))}),
        data["action"],
        tuple(keys),
        tuple(Hold(**known_fields(Hold, hold)) for hold in data["holds"]),
        data.get("cycle", {}).get("frames"),
        tuple(Touch(**known_fields(Touch, touch)) for touch in data.get("contacts", ())),
    )
    return Take(data["name"], blocking, data["motion"])


def load_result(folder: str | Path) -> Result:
    """Read an output folder. Given a .blend in one, the result's `blend` is that file."""
    given = Path(folder)
    is_blend = given.suffix.lower() == ".blend" and not given.is_dir()
    folder = given.parent if is_blend or given.name == JSON else given
    if is_blend and given.name != BLEND and not given.exists():
        raise RefpipeError(f"{given} does not exist.", "Check the path.")
    try:
        data = json.loads(patiently((folder / JSON).read_text, "utf-8-sig"))
        if data["format"] > FORMAT:
            raise RefpipeError(
                f"{folder} was written by a newer refpipe (format {data['format']}).", "Upgrade refpipe."
            )
        warnings, notes = (
            tuple(Caution(**known_fields(Caution, item)) for item in data[kind])
            for kind in ("warnings", "notes")
        )
        return Result(
            folder,
            tuple(_take(take) for take in (data, *data["other_takes"])),
            ReviewSpan(data["stage"]["first"], data["stage"]["last"], tuple(data["stage"]["size"])),
            data["settings"],
            data["rig"],
            warnings,
            notes,
            tuple(key["frame"] for key in data["keys"] if not key["reads"]),
            data["measurements"],
            _source(data["source"]),
            data["versions"],
            data.get("framing", "full"),
            given.name if is_blend else BLEND,
        )
    except (FileNotFoundError, NotADirectoryError) as error:
        raise RefpipeError(
            f"{folder} is not a refpipe result: it has no {JSON}.",
            "Give the folder that `refpipe block` wrote, such as walk.refpipe.",
        ) from error
    except OSError as error:
        raise explained(error, f"{folder / JSON} cannot be read") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise RefpipeError(f"{folder / JSON} is damaged ({error}).", "Block the clip again.") from error
