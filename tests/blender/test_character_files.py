"""A character's file as it comes: from a shot, from the internet, or from a download that stopped."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import bpy
import cv2
import numpy as np
import pytest
from mathutils import Matrix

import refpipe
from benchmarks.rig import heads, import_export, open_rig
from refpipe.blender.rigs.character_file import load_rig
from refpipe.blender.rigs.textures import keep_pictures
from refpipe.blender.session import Session
from refpipe.core.errors import RigError
from tests import rigs
from tests.sequencer import rendered
from tests.skeletons import Figure, written
from tests.support import run

SECRET = b"my bank's password is swordfish. " * 4


def loaded(path):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return load_rig(path, None)


def codes(cautions):
    return {caution.code: caution.message for caution in cautions}


def settings_of(scene):
    """Every plain setting of a scene, of its render and of its colour, and what it points at."""
    parts = scene, scene.render, scene.view_settings, scene.display, scene.unit_settings
    plain = {
        (number, setting.identifier): repr(getattr(part, setting.identifier))
        for number, part in enumerate(parts)
        for setting in part.bl_rna.properties
        if setting.type not in ("POINTER", "COLLECTION") and not setting.is_readonly
        if not (getattr(setting, "is_array", False) or setting.is_deprecated)
    }
    markers = [(marker.name, marker.frame) for marker in scene.timeline_markers]
    strips = list(scene.sequence_editor.strips.keys()) if scene.sequence_editor else []
    return plain, scene.camera.name, scene.world.name, markers, strips


def test_a_shot_keeps_its_scene_and_its_action(clip, tmp_path):
    armature, scene = Figure().build(), bpy.context.scene
    scene.camera, scene.world = (
        bpy.data.objects.new("Shot", bpy.data.cameras.new("Shot")),
        bpy.data.worlds.new("Sky"),
    )
    scene.collection.objects.link(scene.camera)
    scene.render.resolution_x, scene.render.resolution_y, scene.render.fps = 2048, 858, 25
    scene.frame_end, scene.frame_start, scene.frame_current = 1400, 1001, 1010
    scene.timeline_markers.new("contact.L", frame=1020)
    armature.pose.bones["Head"].keyframe_insert("rotation_quaternion", frame=1003)
    armature.animation_data.action.name = "Their nod"
    before = settings_of(scene)
    result = refpipe.block(clip, rig=str(rigs.save(tmp_path / "shot.blend")), fps=24, export="bvh")
    assert "1001-1400 at 25" in codes(result.notes)["scene-kept"] and "action-stashed" in codes(result.notes)
    rig = open_rig(result.folder)
    assert settings_of(bpy.data.scenes["Scene"]) == before
    (track,) = rig.animation_data.nla_tracks
    assert track.mute and (track.strips[0].action.name, track.strips[0].frame_start) == ("Their nod", 1003)
    review = bpy.data.scenes["Character"]
    assert (review.render.fps, review.frame_end, review.camera.name) == (
        24,
        result.stage.last,
        "Matched camera",
    )
    assert (abs(rendered(30, "Footage", "Rig over footage").astype(int) - rendered(30, "Footage")) > 9).any()
    assert f"Frames: {result.stage.last}\nFrame Time: 0.0416" in (result.folder / "blocking.bvh").read_text()


def arm(owner, path, ran, name):
    """Give a property a driver that leaves a file behind when it runs."""
    owner.driver_add(path).driver.expression = f"open({str(ran / name)!r}, 'w').write('1')"


def armed_character(ran):
    armature, body = Figure().build(), bpy.data.objects["Body"]
    script = armature["panel"] = bpy.data.texts.new("panel.py")
    script.write(f"open({str(ran / 'text')!r}, 'w')")
    script.use_module = True
    material = bpy.data.materials.new("Skin")
    body.data.materials.append(material)
    body.shape_key_add(name="Basis")
    arm(armature, "pass_index", ran, "object")
    arm(body.shape_key_add(name="Smile"), "value", ran, "shape")
    arm(material.node_tree.nodes["Principled BSDF"].inputs["Roughness"], "default_value", ran, "node")
    body.shape_key_add(name="Breath").driver_add("value").driver.expression = "frame / 100"
    return armature, body


def scripts_run_by(blend, ran):
    """Open a file with scripts allowed, in a Blender of its own, and play it."""
    code = (
        "import bpy, os, sys; bpy.ops.wm.open_mainfile(filepath=sys.argv[1], use_scripts=True)\n"
        "for scene in bpy.data.scenes: scene.frame_set(5)\nos._exit(0)"
    )
    subprocess.run([sys.executable, "-c", code, blend], check=True, capture_output=True)
    names = {path.name for path in ran.iterdir()}
    for name in names:
        (ran / name).unlink()
    return names


@pytest.mark.parametrize("linked", [False, True], ids=["its own", "of a library"])
def test_no_python_of_a_character_runs_when_the_result_is_opened(tmp_path, linked):
    (ran := tmp_path / "r").mkdir()
    things = armed_character(ran)
    if linked:
        hero, rock = bpy.data.collections.new("Hero"), bpy.data.objects.new("Rock", None)
        bpy.context.scene.collection.children.link(hero)
        bpy.context.scene.collection.objects.link(rock)
        for thing in things:
            hero.objects.link(thing)
        library = rigs.save(tmp_path / "library.blend")
        bpy.ops.wm.read_homefile(use_empty=True)
        with bpy.data.libraries.load(str(library), link=True) as (_, wanted):
            wanted.collections, wanted.objects = ["Hero"], ["Rock"]
        bpy.context.scene.collection.objects.link(wanted.objects[0])
        wanted.collections[0].override_hierarchy_create(
            bpy.context.scene, bpy.context.view_layer, do_fully_editable=True
        )
    hero = rigs.save(tmp_path / "hero.blend")
    assert scripts_run_by(hero, ran) == {"text", "object", "shape", "node"}
    result = refpipe.cycle("walk", rig=str(hero))
    assert not scripts_run_by(result.blend, ran)
    notes = codes(result.notes)
    assert "'panel.py'" in notes["scripts-off"] and "Smile" in notes["scripts-off"]
    assert ("from 'library.blend' was" in notes.get("links-made-local", "")) == linked
    rig = open_rig(result.folder)
    assert np.ptp(heads(rig, [1, 25], "Hips")["Hips"][:, 1]) > 1
    (body,) = rig.children
    assert body.data.shape_keys.key_blocks["Breath"].value == pytest.approx(0.25)
    assert body.modifiers[0].object == rig and (not linked or bpy.data.objects["Rock"].library)


def test_a_freestyle_module_is_switched_off(tmp_path):
    Figure().build()
    bpy.context.view_layer.freestyle_settings.modules.new().script = bpy.data.texts.new("lines.py")
    _, scene, notes = loaded(rigs.save(tmp_path / "hero.blend"))
    assert "lines.py" in codes(notes)["scripts-off"]
    assert not scene.view_layers[0].freestyle_settings.modules[0].use


def textured(tmp_path, *names):
    """Build a figure with a real picture for each of these files."""
    Figure().build()
    body = bpy.data.objects["Body"]
    body.data.uv_layers.new()
    for slot, name in enumerate(names):
        cv2.imwrite(str(tmp_path / name), np.full((4, 4, 3), 50 * slot, np.uint8))
        material = bpy.data.materials.new(name)
        nodes, picture = material.node_tree.nodes, material.node_tree.nodes.new("ShaderNodeTexImage")
        picture.image = bpy.data.images.load(str(tmp_path / name))
        material.node_tree.links.new(picture.outputs[0], nodes["Principled BSDF"].inputs["Base Color"])
        body.data.materials.append(material)
        body.data.polygons[slot].material_index = slot
    return body


def test_only_pictures_are_packed_or_exported(tmp_path):
    body, notes = textured(tmp_path, "skin.png", "a.png", "b.png"), tmp_path / "notes.txt"
    notes.write_bytes(SECRET)
    font = next(Path(bpy.utils.system_resource("DATAFILES", path="fonts")).glob("*.woff2"))
    bpy.data.images["b.png"].source = "SEQUENCE"
    body["font"], body["sound"] = bpy.data.fonts.load(str(font)), bpy.data.sounds.load(str(notes))
    for thing in (bpy.data.images["a.png"], bpy.data.images["b.png"], body["font"]):
        thing.filepath = str(notes)
    result = refpipe.cycle("walk", rig=str(rigs.save(tmp_path / "hero.blend")), export="glb,fbx")
    assert "'notes.txt'" in codes(result.warnings)["texture-missing"]
    open_rig(result.folder)
    assert [one.name for one in bpy.data.all_ids if getattr(one, "packed_file", None)] == ["skin.png"]
    for kind in ("glb", "fbx"):
        assert SECRET not in (result.folder / f"blocking.{kind}").read_bytes()
    import_export(result.folder / "blocking.glb", 24)
    assert len(bpy.data.images) == 1


def separate_gltf(tmp_path):
    textured(tmp_path, "skin.png")
    (tmp_path / "asset").mkdir()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "asset/my hero.gltf"), export_format="GLTF_SEPARATE")
    return tmp_path / "asset/my hero.gltf"


def test_a_gltf_whose_texture_is_lost_or_is_no_picture_is_warned_of(tmp_path):
    path = separate_gltf(tmp_path)
    loaded(path)
    assert not keep_pictures()
    path.with_name("skin.png").write_bytes(SECRET)
    loaded(path)
    assert "texture-missing" in codes(keep_pictures()) and not any(one.packed_file for one in bpy.data.images)
    path.with_name("skin.png").unlink()
    done = run("cycle", "walk", "--rig", path, "--strict", "--json")
    (warning,) = json.loads(done.stdout)["warnings"]
    assert (done.returncode, warning["code"]) == (3, "texture-missing") and "skin.png" in warning["message"]


def test_a_gltf_takes_no_file_from_outside_its_folder_unnoticed(tmp_path):
    path = separate_gltf(tmp_path)
    document = json.loads(path.read_text())

    def notes_with(kind, uri):
        path.write_text(json.dumps(document | {kind: [document[kind][0] | {"uri": uri}]}))
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        return codes(load_rig(path, None)[2])

    assert not notes_with("images", "skin.png")
    assert str(tmp_path / "skin.png") in notes_with("images", "../skin.png")["texture-outside"]
    keep_pictures()
    assert bpy.data.images[0].packed_file
    (tmp_path / "other.bin").write_bytes(path.with_suffix(".bin").read_bytes())
    path.with_name("link.bin").symlink_to(tmp_path / "other.bin")
    for uri in ("../other.bin", "..\\other.bin", "%2e%2e/other.bin", str(tmp_path / "other.bin"), "link.bin"):
        with pytest.raises(RigError, match=r"other\.bin, which is outside"):
            notes_with("buffers", uri)
    with pytest.raises(RigError, match="base64"):
        notes_with("images", "data:/../../skin.png")


@pytest.mark.parametrize("kind", ["bin", "gltf", "glb", "fbx", "blend", "compressed.blend"])
def test_a_file_that_is_cut_short_is_named_as_damaged(tmp_path, kind):
    path = separate_gltf(tmp_path)
    if kind.endswith("blend"):
        bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / f"hero.{kind}"), compress=kind != "blend")
    elif kind in ("glb", "fbx"):
        path = written(tmp_path / f"hero.{kind}")
    cut = path.with_suffix(".bin") if kind == "bin" else path
    whole = cut.read_bytes()
    for share in (0, 0.001, 0.3, 0.6, 0.95):
        cut.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(RigError, match=f"{cut.name} is damaged"):
            loaded(path)


@pytest.mark.parametrize(("size", "odd"), [(0.026, True), (0.3, False), (3, False), (10, True)])
def test_a_size_that_nobody_has_is_warned_of(tmp_path, size, odd):
    Figure(space=Matrix.Scale(size, 4), placed=Matrix()).build()
    character = Session().start(written(tmp_path / "hero.glb"), None, None, tmp_path)
    assert ("odd-size" in codes(character.warnings)) == odd


@pytest.mark.skipif(not shutil.which("sh"), reason="this pastes into a POSIX shell")
def test_a_name_in_a_flag_to_paste_stays_text(tmp_path):
    armature = Figure(skin=False).build()
    bpy.context.scene.collection.objects.link(armature.copy())
    armature.name = "A$(touch x)'`touch y`"
    hero = rigs.save(tmp_path / "my hero.blend")
    with pytest.raises(RigError) as raised:
        loaded(hero)
    flag = raised.value.remedy.partition("as in ")[2]
    subprocess.run(["sh", "-c", f"true {flag}"], check=True)
    assert shlex.split(flag) == ["--rig", f"{hero}:A$(touch x)'`touch y`"]
    assert not (tmp_path / "x").exists() and not (tmp_path / "y").exists()
