"""What the Blender process can be asked to do. Arguments and answers are the typed data of `results`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import bpy

from refpipe.blender import apply
from refpipe.blender.cast.characters import add_character, add_mannequin, is_ready
from refpipe.blender.cast.keying import key_cast
from refpipe.blender.equipping import equipped, refuse_new_controls_into
from refpipe.blender.export.formats import export
from refpipe.blender.export.together import export_together
from refpipe.blender.keying.assets import add_pose_asset
from refpipe.blender.keying.handwork.edits import Edits
from refpipe.blender.keying.handwork.evidence import posed_keys
from refpipe.blender.keying.handwork.reposed import read_reposed
from refpipe.blender.keying.handwork.respline import performance_on, respline
from refpipe.blender.keying.soles import inspect_rig, soles_now
from refpipe.blender.rigs.character_file import load_rig
from refpipe.blender.rigs.importing import IMPORTED
from refpipe.blender.rigs.kinds import prepare_mannequin, rig_for
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.rigs.rest import odd_size
from refpipe.blender.rigs.textures import keep_pictures
from refpipe.blender.scene import edit, links, workspaces
from refpipe.blender.scene import reference as shot
from refpipe.blender.scene.figure import add_stand_in
from refpipe.blender.scene.mannequins import scene_with_mannequin
from refpipe.blender.scene.marks import KEEPS_TIME, MARK, home_scene, to_key
from refpipe.blender.scene.meshes import read_figures
from refpipe.blender.scene.skins import skinned_meshes
from refpipe.blender.scene.sound import add_sound
from refpipe.blender.scene.things import things_beside
from refpipe.blender.shot.actions import base_named
from refpipe.blender.shot.camera import judge_silhouettes_from, view_of
from refpipe.blender.shot.merging import less_the_shot
from refpipe.blender.shot.scenery import set_piece
from refpipe.core.arrays import Array
from refpipe.core.caution import Caution
from refpipe.core.errors import RefpipeError
from refpipe.core.props import Thing
from refpipe.core.rotations import UP
from refpipe.core.skeleton import Body
from refpipe.results.answers import Character, Figures, Keying, ShotView
from refpipe.results.blocked import Blocked
from refpipe.results.bone_map import with_bone_map
from refpipe.results.exports import Baking
from refpipe.results.handwork import HandEdits, Reposed
from refpipe.results.result import BLEND, Result

type RigFile = tuple[Path | None, str | None]  # with the armature in it. The mannequin has neither

# A leg is here half of the character's height, whatever its build.
# The 3D views look at a point this many legs above the hips, which leaves room for the reference plane.
VIEW_HEIGHT = 1.2
# They stand back by this many times the reach of the action, and by no fewer legs than this.
VIEW_DISTANCE, NEAREST_VIEW = 2.2, 8


class Session:
    """One file, built in steps so that the caller can work between them."""

    armature: bpy.types.Object
    rig_file: Path | None  # with none, the mannequin is keyed
    character: Rig  # the user's, as it was found
    mannequins: Path  # where they are cached, and control rigs
    has_mannequin: bool = False
    made_for: Body | None = None  # the mannequin's proportions, once it is whole
    scene: bpy.types.Scene
    camera: bpy.types.Object
    keyed: apply.Keyed
    left_at: tuple[int, bpy.types.Object | None]  # the scene's frame and its camera, which markers may switch
    links_out: bool
    partners: Sequence[bpy.types.Object] = ()  # the rigs of any further performers

    @property
    def armatures(self) -> list[bpy.types.Object]:
        return [self.armature, *self.partners]

    @property
    def on_mannequin(self) -> bool:
        return self.rig_file is None

    @property
    def scene_is_theirs(self) -> bool:
        """A scene from the user's .blend keeps all its settings. The review's scenes have the result's."""
        return self.rig_file is not None and self.rig_file.suffix.lower() not in IMPORTED

    def start(
        self, rig_file: Path | None, armature: str | None, bone_map: Path | None, mannequins: Path
    ) -> Character:
        """Start a file, with the user's character if there is one. Return what is known of it."""
        workspaces.start_file()
        self.rig_file, self.mannequins = rig_file, mannequins
        if rig_file is None:
            self.scene = bpy.context.window.scene = bpy.data.scenes.new("Blocking")
            prepare_mannequin(bone_map)
            return Character()
        self.armature, self.scene, notes = load_rig(rig_file, armature)
        self.character = rig_for(self.armature, bone_map, rig_file)
        body = self.character.rest.real_body
        warnings = *keep_pictures(), *odd_size(self.armature.name, body)
        return Character(shot.rate_of(self.scene), body.leg, tuple(notes), warnings)

    def check_shot(self, into: str | None, objects: Sequence[str], controls: bool) -> None:
        """Refuse now an action or an object that the character's file lacks."""
        if into is not None:
            if controls:
                refuse_new_controls_into(self.character)
            base_named(self.armature, into)
        for name in objects:
            set_piece(self.armature, name)

    def things(self) -> tuple[Thing, ...]:
        """Return the objects in the character's file that a hand can hold."""
        return things_beside(self.character)

    def _add_stand_in(self, rig: Rig) -> list[Caution]:
        """Give a rig that has no mesh of its own something to show its poses."""
        if not all(mesh.hide_render or MARK in mesh for mesh in skinned_meshes(rig.armature)):
            return []
        add_stand_in(rig)
        message = f"'{rig.armature.name}' has no mesh, so a stand-in was added to show its poses."
        return [Caution("stand-in-added", message, "")]

    def expect(self, body: Body) -> None:
        """Make the mannequin. Rigify is slow, so this may be asked for before the poses are known."""
        self.has_mannequin = True
        self.armature = scene_with_mannequin(body, self.mannequins)
        self.scene, self.made_for = bpy.context.window.scene, body

    def _add_partners(self, blocked: Blocked, rigs: Sequence[RigFile]) -> list[Caution]:
        """Bring in each further performer's character. One in the first's own file stays where it is."""
        self.partners, notes = [], []
        for place, (part, (file, name)) in enumerate(zip(blocked.each()[1:], rigs[1:], strict=True), 1):
            there = self.scene.objects.get(name) if name and file == self.rig_file else None
            there = there and to_key(there)
            if file is None:
                there = add_mannequin(
                    self.armature, part.motion().body, place, blocked.subjects[place], self.mannequins
                )
            elif there is None or there in self.armatures or not is_ready(there):
                there, more = add_character(self.armature, file, name)
                notes += [*more, *keep_pictures()]
            self.partners = [*self.partners, there]
        return notes

    def _equip(self, parts: Sequence[Blocked], files: Sequence[Path | None]) -> list[Caution]:
        each = [
            equipped(one, part.options, file, self.mannequins)
            for one, part, file in zip(self.armatures, parts, files, strict=True)
        ]
        self.armature, *self.partners = (armature for armature, _ in each)
        return list(dict.fromkeys(note for _, notes in each for note in notes))

    def _keying(
        self, keyed: apply.Keyed, blocked: Blocked, notes: Sequence[Caution], view: ShotView | None
    ) -> Keying:
        armature, frames, soles = keyed.rig.armature, [key.frame for key in blocked.keys], dict[int, Array]()

        def read_soles(frame: int) -> None:
            soles[frame] = soles_now(keyed.rig)

        figures = read_figures(armature, self.camera, frames, read_soles)
        skeleton = keyed.rig.character.armature
        return Keying(
            skeleton.name,
            tuple(action.name for action in keyed.actions),
            keyed.performance.scene.placed(scale=keyed.rig.rest.metres),
            figures,
            keyed.performance.floor,
            inspect_rig(keyed.rig, keyed.performance, soles),
            tuple(notes),
            bpy.app.version_string,
            shot.other_cameras_at_keys(keyed.performance, blocked),
            keyed.props,
            tuple(keyed.warnings),
            view,
            tuple(read_figures(other, self.camera, frames) for other in self.armatures if other != armature),
            armature.name if skeleton != armature or blocked.options.controls else None,
        )

    def key(self, blocked: Blocked, handwork: Sequence[HandEdits], rigs: Sequence[RigFile]) -> list[Keying]:
        """Key each performer's rig, and say what it then does. `rigs` has one for each, or one for all."""
        if self.on_mannequin and (body := blocked.motion().body) != self.made_for:
            if self.has_mannequin:  # for another body, or half made
                self.start(None, None, blocked.options.bone_map, self.mannequins)
            self.expect(body)
        self.left_at, parts = (self.scene.frame_current, self.scene.camera), blocked.each()
        rigs = [*rigs] * (len(parts) // len(rigs))
        shared, files = self._add_partners(blocked, rigs), [file for file, _ in rigs]
        shared += self._equip(parts, files)
        way: apply.InTheShot = "deferred" if blocked.options.defer_shot else "as-asked"
        is_mannequin = self.on_mannequin and not blocked.options.bone_map
        cast = key_cast(self.armatures, blocked, files, handwork, way, is_mannequin)
        self.keyed = cast[0]
        views = [
            view_of(one.rig.armature, one.performance, part.blocking)
            for one, part in zip(cast, parts, strict=True)
        ]
        notes = [
            [*one.notes * bool(file), *self._add_stand_in(one.rig.character)]
            for one, file in zip(cast, files, strict=True)
        ]
        if self.scene_is_theirs:
            shared += shot.unlike_timing(self.scene, blocked)
        else:
            shot.set_timing(self.scene, blocked)
        self.camera = apply.add_camera(self.scene, self.keyed, blocked)
        return list(map(self._keying, cast, parts, ([*own, *shared] for own in notes), views))

    def _add_pose_assets(self, blocked: Blocked, previews: Array) -> None:
        for key, preview in zip(blocked.keys, previews, strict=True):
            if key.kind != "hold":
                add_pose_asset(self.keyed.rig, self.keyed.actions[0], key, preview)

    def _arrange_workspaces(self, review: bpy.types.Scene, blocked: Blocked) -> None:
        centre, radius = shot.action_bounds(self.keyed.performance, blocked)
        leg = self.keyed.rig.rest.height / 2
        distance = max(VIEW_DISTANCE * radius, NEAREST_VIEW * leg)
        workspaces.arrange(review, self.scene, self.camera, centre + UP * VIEW_HEIGHT * leg, distance)
        workspaces.select_rig(self.armature, self.keyed.rig.centre)

    def _set_scene(self, result: Result) -> None:
        if self.scene_is_theirs:
            self.scene.frame_set(self.left_at[0])
            self.scene.camera = self.left_at[1] or self.camera
            return
        self.scene.camera = self.camera
        self.scene.frame_set(result.keys[0].frame)
        shot.add_markers(self.scene, result)
        add_sound(self.scene, result)
        if self.on_mannequin:
            shot.set_picture(self.scene, result)
        else:
            self.scene.render.resolution_x, self.scene.render.resolution_y = result.stage.size

    def save(self, result: Result, previews: Array | None) -> None:
        """Add the review, which needs the media to be written, and save."""
        self._set_scene(result)
        apply.add_footage(self.camera, self.keyed, result)
        review = bpy.data.scenes[workspaces.REVIEW]
        own = self.scene if self.on_mannequin else None
        live = edit.build_edit(review, self.armatures, self.camera, result, own)
        judge_silhouettes_from(self.scene, review)
        if self.scene_is_theirs:
            live[KEEPS_TIME] = True
            add_sound(live, result)
        edit.add_warning_text(result)
        if previews is not None:
            self._add_pose_assets(result, previews)
        self._arrange_workspaces(review, result)
        bpy.ops.wm.save_as_mainfile(filepath=str(result.blend), compress=True, relative_remap=False)
        bpy.ops.file.make_paths_relative()
        bpy.ops.wm.save_mainfile(compress=True)
        self.links_out = links.has_outside_links()
        workspaces.close_file()  # now, while the sheet is drawn

    def aim(self, folder: Path, destination: Path) -> None:
        """Get the saved file ready to be moved. It is opened again, since an export may have changed it."""
        if self.links_out:
            bpy.ops.wm.open_mainfile(filepath=str(folder / BLEND), use_scripts=False, load_ui=True)
            links.aim_links(destination)
            bpy.ops.wm.save_mainfile(compress=True, relative_remap=False)
        workspaces.close_file()

    def open(self, result: Result, with_workspaces: bool = False) -> None:
        """Open a result as the animator last saved it, without running its scripts."""
        blend = result.blend
        try:
            bpy.ops.wm.open_mainfile(filepath=str(blend), use_scripts=False, load_ui=with_workspaces)
        except RuntimeError as error:
            raise RefpipeError(f"{blend} cannot be opened.", "Block the clip again.") from error
        rigs = [part.rig for part in result.each()]
        if missing := [rig for rig in rigs if rig not in bpy.data.objects]:
            raise RefpipeError(
                f"{blend} no longer has the rig '{missing[0]}'.",
                "Give the rig that name again, and save.",
            )
        self.armature = to_key(bpy.data.objects[result.rig])
        self.partners = [to_key(bpy.data.objects[rig]) for rig in rigs if rig != result.rig]
        self.scene = bpy.context.window.scene = home_scene(self.armature)

    def skin(self, frames: Sequence[int]) -> Figures:
        """Return the open file's character at these frames."""
        camera = bpy.data.objects.get(shot.CAMERA) or self.scene.camera
        if camera is None:
            raise RefpipeError(
                "The file has no camera to review through.", "Add one to the rig's scene, and save."
            )
        return read_figures(self.armature, camera, frames, beside=self.partners)

    def _saved_rig(self, result: Result) -> tuple[Rig, Blocked]:
        self.open(result, with_workspaces=True)
        blocked = with_bone_map(result)
        return rig_for(self.armature, blocked.options.bone_map), blocked

    def edits(self, result: Result, as_evidence: bool = False) -> HandEdits:
        """Return what the animator has changed in the saved file."""
        rig, blocked = self._saved_rig(result)
        performance = performance_on(rig, blocked)
        found = Edits.of(rig, performance)
        edits = found.by_hand(rig, performance.blocking)
        if as_evidence:
            edits = replace(edits, posed=posed_keys(rig, performance, blocked.scene(), found, edits))
        edits = less_the_shot(rig, edits, {key.frame for key in result.keys})
        workspaces.close_file()
        return edits

    def reposed(self, result: Result) -> Reposed:
        """Return the saved file's blocking, and how the animator has changed its poses."""
        rig, blocked = self._saved_rig(result)
        found = read_reposed(rig, performance_on(rig, blocked))
        workspaces.close_file()
        return found

    def spline(self, result: Result, to: Path) -> list[Caution]:
        """Save a splined copy of the saved file. Its links hold once it is moved beside that."""
        rig, blocked = self._saved_rig(result)
        frame = self.scene.frame_current
        notes = respline(rig, blocked)[1]
        for armature, part in zip(self.partners, map(with_bone_map, result.each()[1:]), strict=True):
            notes += respline(rig_for(armature, part.options.bone_map), part)[1]
        self.scene.frame_set(frame)
        bpy.ops.wm.save_as_mainfile(filepath=str(to), compress=True, relative_remap=False, copy=True)
        workspaces.close_file()
        return notes

    def export(self, result: Result, to: Path, baking: Baking) -> tuple[list[str], list[Caution]]:
        """Bake the saved file. Return the names of what was written, and notes."""
        names, notes = list[str](), list[Caution]()
        for part in reversed(result.each()):  # each is written under the first's names, so that one is last
            self.open(part)
            written, more = export(self.armature, with_bone_map(part), to, baking)
            whose = f".subject{part.subjects[part.performer]}." if part.performer else "."
            names[:0] = [(to / name).replace(to / name.replace(".", whose, 1)).name for name in written]
            notes += more
        workspaces.close_file()
        return names, notes

    def export_together(
        self, results: Sequence[Result], to: Path, baking: Baking
    ) -> tuple[list[str], list[Caution]]:
        """Bake several saved files, as the animations of one character."""

        def opened(result: Result) -> bpy.types.Object:
            self.open(result)
            return self.armature

        written = export_together(results, opened, to, baking)
        workspaces.close_file()
        return written
