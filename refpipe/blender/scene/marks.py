"""What refpipe adds to a file is marked, so that it can be told from the animator's own."""

import bpy

MARK = "refpipe_made"
# A stand-in stays with its rig when a review is taken out, but is no skin to measure.
STAND_IN = "refpipe_stand_in"
# On the scene that has the action's rate and range, where the rig's own scene keeps the animator's.
KEEPS_TIME = "refpipe_keeps_time"
# On a control rig: the plain skeleton that it drives. It too stays when a review is taken out.
DRIVES = "refpipe_drives"


def marked(made: bpy.types.ID) -> bpy.types.ID:
    made[MARK] = True
    return made


def skeleton_of(armature: bpy.types.Object) -> bpy.types.Object:
    """Return the armature that moves the skin: this one, or the one that it drives."""
    return armature.get(DRIVES) or armature


def to_key(armature: bpy.types.Object) -> bpy.types.Object:
    """Return the armature that takes a character's keys: this one, or the one that drives it."""
    drivers = (thing for thing in bpy.data.objects if thing.get(DRIVES) == armature and thing.users_scene)
    return next(drivers, armature)


def home_scene(rig: bpy.types.Object) -> bpy.types.Scene:
    """Return the rig's own scene, not one that only shows it to the review."""
    return min(rig.users_scene, key=lambda scene: MARK in scene)


def timed_scene(rig: bpy.types.Object) -> bpy.types.Scene:
    """Return the scene whose rate and range are those of the action that refpipe keyed."""
    return next((scene for scene in rig.users_scene if KEEPS_TIME in scene), home_scene(rig))


def remove_marked() -> None:
    """Take an earlier review out of the file: its scenes, reference, load and markers."""
    made = [
        thing
        for kind in (bpy.data.scenes, bpy.data.collections, bpy.data.objects)
        for thing in kind
        if MARK in thing
    ]
    if made:
        names = {(marker.frame, marker.name) for action in bpy.data.actions for marker in action.pose_markers}
        bpy.data.batch_remove([thing for thing in made if not thing.library])
        for markers in (scene.timeline_markers for scene in bpy.data.scenes if not scene.library):
            for marker in [marker for marker in markers if (marker.frame, marker.name) in names]:
                markers.remove(marker)
