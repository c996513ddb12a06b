"""A studio's script, to be run in the unpacked project of release 0.1.0.

It uses every public name of `refpipe`, and reads all that was stored.
"""

import dataclasses
import json
from pathlib import Path

import numpy as np

import refpipe
from refpipe import Exported, RefpipeError, Result, Verdict, block, check, cycle, export, load_result

PARTS = ["pelvis", "chest", "neck", "head"] + [
    f"{part}.{side}"
    for part in ("clavicle", "upper_arm", "forearm", "hand", "thigh", "shin", "foot", "toe")
    for side in "LR"
]
JOINTS = ["hips", "waist", "collar", "head", "crown"] + [
    f"{joint}.{side}"
    for joint in ("shoulder", "elbow", "wrist", "grip", "hip", "knee", "ankle", "ball")
    for side in "LR"
]
LENGTHS = (
    "hip_width", "thigh", "shin", "ankle_height", "heel", "ball", "ball_height", "toe", "belly", "ribs",
    "shoulder_width", "neck", "head", "upper_arm", "forearm", "hand", "trunk_width", "trunk_depth", "leg",
)  # fmt: skip


def use_caution(caution):
    assert caution.code and caution.message and isinstance(caution.advice, str)
    assert all(
        figure is None or np.isfinite(figure) for figure in (caution.value, caution.start, caution.end)
    )
    assert dataclasses.asdict(caution)["code"] == caution.code


def use_blocking(blocking):
    timeline = blocking.timeline
    assert blocking.action in ("walk", "run", "other") and blocking.keys
    assert timeline.nearest_frame(0) == timeline.first_frame and np.isclose(
        timeline.time(timeline.frame(2)), 2
    )
    assert np.isclose(timeline.frame(1) - timeline.frame(0), timeline.fps * timeline.retime)
    assert blocking.cycle_frames in (None, blocking.keys[-1].frame - blocking.keys[0].frame)
    for key in blocking.keys:
        assert isinstance(key.frame, int) and np.isfinite([key.time, key.pose_time]).all()
        assert key.kind in ("contact", "down", "passing", "up", "extreme", "hold")
        assert key.side in ("L", "R", None) and key.name.startswith(key.kind) and 0 <= key.confidence <= 1
        assert key.marker.startswith(key.name) and ("?" in key.marker) == key.doubtful
    for hold in blocking.holds:
        assert hold.start <= hold.end and hold.kind in ("double-support", "peak", "still")


def use_pose(pose):
    assert pose.hips.shape == (3,) and pose.rotations.shape[-2:] == (3, 3)
    assert all(np.allclose(pose[part] @ pose[part].T, np.eye(3), atol=1e-3) for part in PARTS)
    assert np.allclose(pose.with_parts({"head": np.eye(3)})["head"], np.eye(3))
    assert np.allclose(pose.turned(["head"], np.eye(3))["head"], pose["head"])
    assert np.allclose(pose.moved(np.ones(3)).hips, pose.hips + 1)
    assert np.allclose(pose.mirrored().mirrored().rotations, pose.rotations)


def use_motion(motion):
    count, body = len(motion.times), motion.body
    assert all(getattr(body, name) > 0 for name in LENGTHS) and np.isclose(body.scaled(2).leg, 2 * body.leg)
    assert motion.step > 0 and motion.confidence.shape == (count,) and motion.pose.hips.shape == (count, 3)
    joints = motion.joints()
    assert all(joints[name].shape == (count, 3) for name in JOINTS)
    assert sum(len(motion.part(stretch).times) for stretch in motion.stretches) == count
    assert np.allclose(motion.placed(turn=0.0, offset=np.ones(3), scale=1.0).pose.hips, motion.pose.hips + 1)
    use_pose(motion.at(float(motion.times[1])))
    assert motion.plants and motion.planted("L").shape == (count,)
    for plant in motion.plants:
        middle = (plant.start + plant.end) / 2
        assert motion.plant_at(plant.side, middle).covers(np.array([middle])).all()
        assert len(plant.target.ball) == 3 and np.isfinite(plant.target.slope)
    for caution in motion.cautions:
        use_caution(caution)


def use_result(result):
    assert isinstance(result, Result) and result.blend == result.folder / "blocking.blend"
    assert result.blend.is_file() and result.rig == "rig" and result.keys == result.blocking.keys
    assert result.stage.first <= result.stage.last and len(result.stage.size) == 2
    assert set(result.unreadable) <= {key.frame for key in result.keys}
    assert {"refpipe", "blender"} <= set(result.versions) and (result.source.name or result.source.brief)
    assert {"fps", "rig", "hands", "bone_map", "strict", "interpolation", "style"} <= set(result.settings)
    assert {"checks", "seconds", "bounce_cm", "twist_deg", "hip_drop_deg"} <= set(result.measurements)
    assert result.blocking == result.moves[0].blocking and len(result.motion().times)
    for number, take in enumerate(result.moves):
        assert take.name and (result.folder / take.motion_file).is_file()
        use_blocking(take.blocking)
        use_motion(motion := result.motion(number))
        camera = result.scene(number).camera.at(motion.times[:2])
        assert (camera.position.shape, camera.rotation.shape, camera.focal.shape) == ((2, 3), (2, 3, 3), (2,))
        assert camera.project(0, motion.pose.hips[:1], (640, 360)).shape == (1, 3)
    for caution in (*result.warnings, *result.notes):
        use_caution(caution)
        first, last = result.frames_of(caution)
        assert result.stage.first <= first <= last <= result.stage.last
    assert json.loads(json.dumps(result.to_json(), default=float))["format"] == 1


def main():
    assert refpipe.__version__ and {"block", "check", "cycle", "export", "load_result"} <= set(
        refpipe.__all__
    )
    for stored in sorted(Path().glob("**/*.refpipe")):
        use_result(load_result(stored))

    heard = []

    def listen(stage, share):
        heard.append((stage, share))

    verdict = check("shot/take.mp4", on_progress=listen, fps=60)
    assert isinstance(verdict, Verdict) and verdict.warnings and verdict.people_png is None
    assert {"footage_fps", "footage_seconds", "subject_px", "people"} <= set(verdict.measurements)
    for caution in (*verdict.warnings, *verdict.notes):
        use_caution(caution)

    shot = block(Path("shot/take.mp4"), on_progress=listen, verbose=False, out="new shot", arms="ik")
    loop = cycle(
        brief="brisk", on_progress=listen, verbose=False, like="cycles/heavy.refpipe", out="new loop"
    )
    assert heard and all(isinstance(stage, str) and 0 <= share <= 1 for stage, share in heard)
    for result in (shot, loop):
        use_result(result)
        assert load_result(str(result.blend)).to_json()["keys"] == result.to_json()["keys"]

    exported = export(out=loop.folder, formats=["bvh"], fps="30", in_place=True, verbose=False)
    assert isinstance(exported, Exported) and exported.files == [loop.folder / "blocking.bvh"]
    for caution in exported.notes:
        use_caution(caution)

    dataclasses.replace(shot, measurements=shot.measurements | {"approved": 1}).save()
    assert load_result(folder=shot.folder).measurements["approved"] == 1

    for status, fails in ((1, lambda: load_result("nowhere")), (2, lambda: cycle("walk", hands="paws"))):
        try:
            fails()
        except RefpipeError as error:
            assert error.exit_status == status and error.cause in str(error) and error.remedy in str(error)
        else:
            raise AssertionError("no error")
    assert str(RefpipeError("Cause.", "Remedy.")) == "Cause. Remedy."
    print("finished")


# No `if __name__` guard: a script needed none, so nothing that refpipe starts may import it again.
main()
