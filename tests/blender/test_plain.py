"""Plain skeletons, measured on their evaluated bones."""

import json
import re
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import refpipe
from benchmarks.rig import heads, open_rig, replayed_error_mm
from refpipe.blender.apply import key_rig
from refpipe.blender.export.formats import export
from refpipe.blender.keying.curves import curves_of
from refpipe.blender.keying.handwork.edits import Edits
from refpipe.blender.keying.performance import Performance
from refpipe.blender.keying.soles import inspect_rig
from refpipe.blender.rigs.character_file import load_rig
from refpipe.blender.rigs.controls import one_of
from refpipe.blender.rigs.kinds import rig_for
from refpipe.blender.scene.meshes import read_figures
from refpipe.blender.scene.skins import skinned_meshes
from refpipe.body.hands import shapes
from refpipe.core.errors import RigError
from refpipe.core.rotations import UP, about, to_vector
from refpipe.core.skeleton import joints
from refpipe.results.exports import Baking
from tests import rigs
from tests.skeletons import Figure, gltf_document, rewrite_gltf, written
from tests.support import ARMS, LEGS, degrees_apart, limbs, made

Y_UP_CENTIMETRES = Matrix.Scale(100, 4) @ Matrix.Rotation(-np.pi / 2, 4, "X")
FACING_BACK = {"space": Matrix.Rotation(np.pi, 4, "Z"), "placed": Matrix()}
STARTS = {
    "hip": "thigh",
    "knee": "shin",
    "ankle": "foot",
    "shoulder": "upper_arm",
    "elbow": "forearm",
    "wrist": "hand",
}
FIGURES = {
    "mixamo": Figure(prefix="mixamorig7:", space=Y_UP_CENTIMETRES),
    "unreal": Figure("unreal", root=True, spine=5, droop=50, twists=True),
    "bare unity": Figure("unity", prefix="J_Bip_", spine=1, toes=False, fingers=False, skin=False),
    "cartoon facing +Y": Figure(leg=0.2, arm=0.4, **FACING_BACK),
    "feet on the root": Figure("unreal", root=True, loose_feet=True),
    "unnamed": Figure(None, root=True, droop=45, twists=True, **FACING_BACK),
    "unnamed mittens": Figure(None, fingers=False, toes=False, space=Y_UP_CENTIMETRES),
    "giant in centimetres": Figure(space=Matrix.Scale(100, 4), placed=Matrix()),
}


def planned(folder, **options):
    blocked = refpipe.load_result(folder)
    return replace(blocked, options=replace(blocked.options, **options))


def loaded(path):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return load_rig(path, None)[0]


def assert_performs(figure, keyed):
    """The limbs point as the motion has them, the ankles are in place, and the soles on the floor."""
    performance, armature = keyed.performance, keyed.rig.armature
    keys, leg = performance.blocking.keys, performance.motion.body.leg
    found = heads(armature, [key.frame for key in keys], "")
    at = {f"{joint}.{s}": found[figure.bones[f"{part}.{s}"]] for joint, part in STARTS.items() for s in "LR"}
    wanted = joints(performance.motion.body, performance.motion.at(np.array([key.pose_time for key in keys])))
    assert degrees_apart(limbs(at, ARMS + LEGS), limbs(wanted, ARMS + LEGS)).mean() < 1
    assert abs(at["ankle.L"] - wanted["ankle.L"]).max() < 0.003 * leg
    assert at["ankle.L"][:, 2].min() / leg == pytest.approx(0.04 / figure.leg, abs=0.005)
    assert inspect_rig(keyed.rig, performance)["slide_cm"] < 0.3


@pytest.mark.parametrize("name", FIGURES)
def test_any_humanoid_is_found_and_stays_planted_through_a_spline_pass(sample, name):
    figure = FIGURES[name]
    keyed = key_rig(figure.build(), planned(sample, interpolation="spline"))
    assert {part: keyed.rig.joints[part] for part in keyed.rig.joints if part in figure.bones} == {
        part: figure.bones[part] for part in keyed.rig.joints if part in figure.bones
    }
    assert ("shape" if figure.names is None else "names") in keyed.notes[0].message
    assert {curve.group.name for curve in curves_of(keyed.actions[0])} <= keyed.rig.keyed()
    assert_performs(figure, keyed)
    assert keyed.rig.rest.real_body.leg == pytest.approx(2 * figure.leg, abs=0.001)


def test_a_figure_walks_the_way_it_faces_and_loops_without_a_root(walk):
    figure = Figure(**FACING_BACK)
    keyed = key_rig(figure.build(), planned(walk))
    hips = heads(keyed.rig.armature, [1, 25, 49], "Hips")["Hips"]
    assert hips[1, 1] - hips[0, 1] > 1 and hips[2] - hips[1] == pytest.approx(hips[1] - hips[0], abs=1e-4)
    assert_performs(figure, keyed)


def posed_with_rolled_fists(rig, sample):
    """Pose a rig with its left hand rolled by a radian, and return each bone's turn from rest."""
    blocked = planned(sample)
    poses = Performance.of(blocked.scene(), blocked.blocking, rig.rest, blocked.options).poses(
        np.ones(1), np.ones(1)
    )
    pose = poses.pose.with_parts({"hand.L": poses.pose["forearm.L"] @ about(UP, 1.0)})
    fists = dict.fromkeys("LR", shapes()["fist"][None])
    with rig.posing(rig.switches("fk", "ik")):
        rig.posed(one_of(rig.solve(replace(poses, pose=pose, fingers=fists)), 0), ())
    assert np.linalg.norm(to_vector(rig.read_pose()["hand.L"] @ pose["hand.L"][0].T)) < 0.01
    bones = rig.armature.pose.bones
    return {
        bone.name: np.array((bone.matrix @ bone.bone.matrix_local.inverted()).to_quaternion().to_matrix())
        for bone in bones
    }


def radians_between(one, other):
    return np.linalg.norm(to_vector(one @ other.T))


@pytest.mark.parametrize(
    ("twists", "roller", "share"), [(True, "forearm_twist.L", 2 / 3), (False, "forearm.L", 0.5)]
)
def test_a_hands_roll_is_shared_up_the_forearm_and_fingers_curl_to_the_palm(sample, twists, roller, share):
    figure = Figure("unreal", twists=twists)
    armature = figure.build()
    turns = posed_with_rolled_fists(rig_for(armature), sample)
    assert radians_between(turns["hand_l"], turns[figure.bones[roller]]) == pytest.approx(1 - share, abs=0.02)
    knuckle, bent = (np.array(armature.pose.bones[f"middle_l{joint}"].head) for joint in (0, 1))
    assert turns["hand_l"].T @ (bent - knuckle) == pytest.approx((0, 0, -0.03), abs=0.004)


def test_a_twist_bone_beside_its_forearm_bends_with_it(sample):
    def as_in_a_biped(bones):
        twist = bones["forearm_twist_l"]
        twist.head, twist.parent = bones["lowerarm_l"].head, bones["upperarm_l"]

    turns = posed_with_rolled_fists(
        rig_for(rigs.edit(Figure("unreal", twists=True).build(), as_in_a_biped)), sample
    )
    assert radians_between(turns["forearm_twist_l"], turns["lowerarm_l"]) < 0.01
    assert radians_between(turns["upperarm_l"], turns["lowerarm_l"]) > 0.1


def test_rigify_shares_the_roll_too_and_its_chest_carries_the_pose(sample):
    rig = rig_for(rigs.character())
    turns = posed_with_rolled_fists(rig, sample)
    whole, part = (
        radians_between(turns[name], turns["ORG-forearm.L"]) for name in ("DEF-hand.L", "DEF-forearm.L.001")
    )
    assert 0.3 < part / whole < 0.8
    bent = {bone.name for bone in rig.armature.pose.bones if bone.matrix_basis.to_quaternion().angle > 1e-3}
    assert {"torso", "hips", "chest", "neck", "head"} <= bent and not any("spine_fk" in name for name in bent)


def test_a_skeleton_that_cannot_be_told_gets_a_map_to_fill_in(sample, tmp_path):
    figure = Figure(None, root=True, loose_feet=True)
    armature, theirs = figure.build(), tmp_path / "hero.bones.toml"
    theirs.write_text("# mine")
    for _ in range(2):
        with pytest.raises(RigError, match=r"No human figure.*--bone-map .*hero\.bones\.v2\.toml"):
            rig_for(armature, None, tmp_path / "hero.glb")
    template = tmp_path / "hero.bones.v2.toml"
    assert theirs.read_text() == "# mine" and len(list(tmp_path.iterdir())) == 2
    text = template.read_text()
    for part, bone in figure.bones.items():
        text = re.sub(f"(?m)^({part.lower().replace('.', '_')} = ).*", rf'\1"{bone}"', text)
    template.write_text(text)
    keyed = key_rig(armature, planned(sample, bone_map=template))
    assert "by the bone map:" in keyed.notes[0].message
    assert_performs(figure, keyed)
    template.write_text('[joints]\nhand = "Paw_{side}"')
    with pytest.raises(RigError, match=r"no bone 'Paw_L'.*joints\.hand"):
        rig_for(armature, str(template))


def test_a_vrms_own_table_is_believed(tmp_path):
    figure = Figure(None, root=True, loose_feet=True, **FACING_BACK)
    figure.build()
    path = written(tmp_path / "avatar.vrm")
    document = gltf_document(path)
    nodes = {node["name"]: number for number, node in enumerate(document["nodes"])}
    words = {
        "thigh": "UpperLeg",
        "shin": "LowerLeg",
        "foot": "Foot",
        "upper_arm": "UpperArm",
        "forearm": "LowerArm",
    }
    table = {
        side + word: {"node": nodes[figure.bones[f"{part}.{side[0].upper()}"]]}
        for part, word in (words | {"hand": "Hand"}).items()
        for side in ("left", "right")
    }
    old = [entry | {"bone": bone} for bone, entry in table.items()]
    for extension, bones in (("VRMC_vrm", table), ("VRM", old)):
        rewrite_gltf(path, document | {"extensions": {extension: {"humanoid": {"humanBones": bones}}}})
        rig = rig_for(loaded(path))
        assert "VRM table" in rig.prepare()[0].message and rig.joints["foot.R"] == figure.bones["foot.R"]


def test_what_cannot_work_is_refused_with_its_remedy(tmp_path):
    for kind in ("basic_quadruped", "horse"):
        with pytest.raises(RigError, match="quadruped"):
            rig_for(rigs.metarig(kind))
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.mesh.primitive_cube_add()
    statue, packed = written(tmp_path / "statue.glb"), written(tmp_path / "packed.glb")
    meshopt = ["EXT_meshopt_compression"]
    document = gltf_document(packed) | {"extensionsUsed": meshopt, "extensionsRequired": meshopt}
    sizes = {"buffer": 0, "byteLength": 12, "byteStride": 12, "count": 1, "mode": "ATTRIBUTES"}
    document["bufferViews"][0]["extensions"] = {meshopt[0]: sizes}
    rewrite_gltf(packed, document)
    refusals = {statue: "no skeleton.*Rig the character", packed: "meshopt.*without compression"}
    for name in ("cut.glb", "cut.fbx", "hero.obj"):
        (tmp_path / name).write_bytes(statue.read_bytes()[:60])
        refusals[tmp_path / name] = {"cut.glb": "is damaged", "cut.fbx": "cannot be imported"}.get(
            name, r"takes a \.blend"
        )
    for path, words in refusals.items():
        with pytest.raises(RigError, match=words):
            loaded(path)


def test_constraints_that_would_overrule_the_keys_are_switched_off(sample):
    figure = Figure()
    armature = figure.build()
    reach = armature.pose.bones["LeftLeg"].constraints.new("IK")
    reach.target, reach.chain_count = bpy.data.objects["Body"], 2
    keyed = key_rig(armature, planned(sample))
    assert "'LeftLeg'" in next(note.message for note in keyed.notes if note.code == "constraints-off")
    assert_performs(figure, keyed)


def test_a_rounded_time_is_no_edit_of_a_skeleton_in_centimetres(sample):
    keyed = key_rig(Figure(fingers=False, space=Y_UP_CENTIMETRES).build(), planned(sample))
    blocking = keyed.performance.blocking
    stored = replace(blocking, keys=tuple(replace(k, pose_time=k.pose_time + 5e-6) for k in blocking.keys))
    edits = Edits.of(keyed.rig, replace(keyed.performance, blocking=stored))
    assert not edits.by_hand(keyed.rig, stored).poses


def test_a_gltf_may_keep_its_units_on_the_hips(sample, tmp_path):
    figure = Figure(space=Matrix.Scale(100, 4), placed=Matrix())
    figure.build()
    path = written(tmp_path / "hero.glb")
    document = gltf_document(path)
    hips = next(node for node in document["nodes"] if node["name"] == "Hips")
    hips["scale"], hips["translation"] = [0.01] * 3, [length / 100 for length in hips["translation"]]
    rewrite_gltf(path, document)
    keyed, blocked = key_rig(loaded(path), planned(sample)), planned(sample)
    assert keyed.rig.rest.body.leg == pytest.approx(0.84, abs=0.001)
    assert_performs(figure, keyed)
    wanted = heads(keyed.rig.armature, range(blocked.stage.first, blocked.stage.first + 30), "")
    export(keyed.rig.armature, blocked, tmp_path, Baking(("glb",)))
    assert replayed_error_mm(path, tmp_path / "blocking.glb", 24, wanted) < 1


@pytest.mark.parametrize("kind", ["fbx", "glb"])
def test_an_export_plays_on_the_untouched_original(tmp_path, kind):
    armature = Figure(prefix="mixamorig:", root=kind == "glb", space=Y_UP_CENTIMETRES).build()
    for frame, height in ((1, 5), (9, 30)):
        armature.pose.bones["mixamorig:Hips"].location.z = height
        armature.pose.bones["mixamorig:Hips"].keyframe_insert("location", frame=frame)
    armature.animation_data.action.name = "Their hop"
    original = written(tmp_path / f"hero.{kind}")
    before = original.read_bytes()
    out = Path(made("cycle", "walk", "--rig", original, "--export", kind)["out"])
    assert original.read_bytes() == before
    assert "bones-matched" in json.dumps(json.loads((out / "blocking.json").read_text())["notes"])
    wanted = heads(open_rig(out), range(1, 26), "")
    assert len(bpy.data.actions) > 1 and np.ptp(wanted["mixamorig:Hips"][:, 2]) < 0.1
    assert replayed_error_mm(original, out / f"blocking.{kind}", 24, wanted) < 1


def test_the_sheet_shows_a_characters_texture(tmp_path):
    armature, body = Figure().build(), bpy.data.objects["Body"]
    material, picture = bpy.data.materials.new("Skin"), bpy.data.images.new("Skin", 2, 1)
    picture.pixels = (1, 0, 0, 1, 0, 0, 1, 1)
    picture.pack()
    material.node_tree.nodes.new("ShaderNodeTexImage").image = picture
    body.data.materials.append(material)
    body.data.uv_layers.new()
    figures = read_figures(armature, bpy.data.objects.new("Eye", bpy.data.cameras.new("Eye")), [1])
    assert set(map(tuple, figures.colours)) == {(255, 0, 0), (0, 0, 255)}


def test_centimetres_and_skin_that_stays_behind_are_noted():
    armature = Figure(space=Matrix.Scale(100, 4), placed=Matrix()).build()

    def add_prop_bone(bones):
        bones.new("Prop").tail = (0, 0, 10)

    rigs.edit(armature, add_prop_bone)
    skinned_meshes(armature)[0].vertex_groups.new(name="Prop").add([0], 1, "REPLACE")
    assert {"taken-as-centimetres", "bones-left-behind"} <= {
        note.code for note in rig_for(armature).prepare()
    }
