"""An output folder, and its `blocking.json`. docs/output.md describes the format."""

import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from refpipe.core.blocking import Blocking, exact_rate
from refpipe.core.caution import Caution
from refpipe.core.contacts import Span
from refpipe.core.errors import RefpipeError, explained
from refpipe.core.filmed.framing import Framing
from refpipe.core.options import MANNEQUIN, Options
from refpipe.core.props import KeyedProp
from refpipe.results import blocked
from refpipe.results.blocked import Blocked, Move, Performer, ReviewSpan
from refpipe.results.files import patiently
from refpipe.results.migrations import upgraded_source
from refpipe.results.source import Source
from refpipe.results.storage import converter

FORMAT = 1
BLEND, JSON, SHEET, REPORT, PEOPLE, REVIEW = (
    blocked.BLEND, "blocking.json", "poses.png", "report.html", "people.png", "review.mp4",
)  # fmt: skip
FOOTAGE, SKELETON, ARCS = "media/footage.mp4", "media/skeleton.mov", "media/arcs.mov"
TRACK, SOLVED, MOTION = "data/track.npz", "data/solved.npz", blocked.MOTION
SOUND = "media/sound.flac"  # from the review's first frame
CLOSEUPS = "data/closeups.npz"  # what was read of the hands and the face
SPARE_FRAMES = "data/spare-frames.zip"  # those that FOOTAGE leaves out, and another rate or key may need
VIEW_TRACK = "data/track-view{}.npz"
SPLINED = "splined.blend"
CORRECTIONS = "corrections.txt"  # the one file that the animator may change, and a run still replace
LOOP = "data/loop.npz"  # the stride that a cycle from words started from
BONE_MAP = "data/bone-map.toml"  # a copy of the user's, so that the result can be moved


@dataclass(frozen=True)
class Result(Blocked):
    """A finished blocking."""

    settings: dict[str, Any]  # every setting, for the record
    rig: str = "rig"
    warnings: tuple[Caution, ...] = ()
    notes: tuple[Caution, ...] = ()  # worth knowing, but no fault
    unreadable: tuple[int, ...] = ()  # frames of the keys whose silhouette does not read
    measurements: dict[str, Any] = field(default_factory=dict)
    source: Source = field(default_factory=Source)
    versions: dict[str, str] = field(default_factory=dict)
    framing: Framing = "full"
    saved_as: str = BLEND  # the file to work from, if the animator named a copy that they saved beside it
    stored_source: dict[str, Any] | None = None  # as it was read, with whatever its release recorded
    props: tuple[KeyedProp, ...] = ()
    controls: str | None = None  # the armature that drives the rig, and has its keys

    def of(self, performer: int) -> Self:
        if performer == self.performer:
            return self
        one = self.cast[performer]
        source = replace(self.source, removed_keys=one.removed_keys)
        own = replace(super().of(performer), rig=one.rig, controls=one.controls)
        return replace(own, unreadable=one.unreadable, props=one.props, source=source)

    @property
    def blend(self) -> Path:
        return self.folder / self.saved_as

    @property
    def is_on_mannequin(self) -> bool:
        return bool(self.settings["rig"] == MANNEQUIN)

    def keyed_as(self, controls: bool) -> bool:
        """Say whether a run on the same character, with or without --controls, keys the same bones."""
        came_with_them = self.controls == self.rig or (self.controls and not self.options.controls)
        return bool(controls == self.options.controls or came_with_them or self.is_on_mannequin)

    @property
    def clip(self) -> Path | None:
        """Where its footage was, in the project as it now lies."""
        return Path(os.path.normpath(self.folder / self.source.path)) if self.source.path else None

    @property
    def views(self) -> list[dict[str, Any]]:
        """The further views that were used: each one's `clip`, and its `offset` in seconds."""
        return [{"clip": v.name, "offset": round(v.match.offset, 4)} for v in self.source.views if v.match]

    @property
    def frames(self) -> tuple[int, int]:
        """Its first frame and its last. That of a cycle repeats the first."""
        return self.stage.first, max(self.stage.last, self.keys[-1].frame)

    def frames_in(self, span: Span) -> tuple[int, int]:
        timeline = self.blocking.timeline
        return timeline.nearest_frame(span.start), timeline.nearest_frame(span.end)

    @property
    def seams(self) -> list[tuple[int, int]]:
        """The first and last frame of each run that a splice made up."""
        return list(map(self.frames_in, self.source.seams))

    def _move_json(self, move: Move) -> dict[str, Any]:
        blocking = move.blocking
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
            | {"reads": move is not self.moves[0] or key.frame not in self.unreadable}
            for key in blocking.keys
        ]
        return {
            "fps": round(blocking.timeline.fps, 6)
            if blocking.timeline.fps % 1
            else int(blocking.timeline.fps),
            "action": blocking.action,
            "name": move.name,
            "motion": move.motion_file,
            "timeline": {"first_frame": blocking.timeline.first_frame, "retime": blocking.timeline.retime},
            "keys": keys,
            "holds": [asdict(hold) for hold in blocking.holds],
            "contacts": [asdict(touch) for touch in blocking.contacts],
            "checks": [asdict(check) for check in blocking.checks],
            **({"cycle": {"frames": blocking.cycle_frames}} if blocking.cycle_frames else {}),
            **({"handover": asdict(blocking.handover)} if blocking.handover else {}),
        }

    def _rig_json(self) -> dict[str, str]:
        return {"rig": self.rig} | ({"controls": self.controls} if self.controls else {})

    def _performer_json(self) -> dict[str, Any]:
        one = self.cast[self.performer]
        return {
            "subject": one.subject,
            **self._rig_json(),
            **self._move_json(self.moves[0]),
            "props": [asdict(prop) for prop in self.props],
            "has_bone_map": one.has_bone_map,
            "removed_keys": one.removed_keys,
        }

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            **self._rig_json(),
            "framing": self.framing,
            **self._move_json(self.moves[0]),
            "props": [asdict(prop) for prop in self.props],
            **({"performers": [one._performer_json() for one in self.each()]} if self.cast else {}),
            "other_takes": [self._move_json(move) for move in self.moves[1:]],
            "warnings": [asdict(caution) | {"frames": self.frames_of(caution)} for caution in self.warnings],
            "notes": [asdict(note) for note in self.notes],
            "views": self.views,
            "stage": asdict(self.stage),
            "measurements": self.measurements,
            "seams": [{"start": start, "end": end} for start, end in self.seams],
            "stretches": [
                asdict(one) | dict(zip(("start", "end"), self.frames_in(one), strict=True))
                for one in self.source.stretches
            ],
            "source": self.stored_source or self.source.to_json(),
            "settings": self.settings,
            "versions": self.versions,
        }

    def save(self) -> None:
        text = json.dumps(self.to_json(), indent=1, ensure_ascii=True, default=float)
        (self.folder / JSON).write_text(text + "\n", "utf-8")


def _move(data: dict[str, Any]) -> Move:
    blocking = {
        "timeline": data["timeline"] | {"fps": exact_rate(data["fps"])},
        "keys": [{"side": None} | key for key in data["keys"]],
        "cycle_frames": data.get("cycle", {}).get("frames"),
    }
    return Move(data["name"], converter.structure(data | blocking, Blocking), data["motion"])


def _performer(data: dict[str, Any]) -> Performer:
    return Performer(
        data["subject"],
        _move(data),
        data["has_bone_map"],
        data["rig"],
        tuple(key["frame"] for key in data["keys"] if not key["reads"]),
        converter.structure(data["props"], tuple[KeyedProp, ...]),
        tuple(data["removed_keys"]),
        data.get("controls"),
    )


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
        settings = {name: value for name, value in data["settings"].items() if value is not None}
        return Result(
            folder,
            tuple(map(_move, (data, *data["other_takes"]))),
            converter.structure(data["stage"], ReviewSpan),
            converter.structure(settings, Options),
            data["settings"],
            data["rig"],
            converter.structure(data["warnings"], tuple[Caution, ...]),
            converter.structure(data["notes"], tuple[Caution, ...]),
            tuple(key["frame"] for key in data["keys"] if not key["reads"]),
            data["measurements"],
            converter.structure(upgraded_source(data["source"]), Source),
            data["versions"],
            data.get("framing", "full"),
            given.name if is_blend else BLEND,
            data["source"],
            cast=tuple(map(_performer, data.get("performers", ()))),
            props=converter.structure(data.get("props", ()), tuple[KeyedProp, ...]),
            controls=data.get("controls"),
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
