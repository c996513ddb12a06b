"""The common settings that `splice` takes. The others have done their work in its takes."""

SPLICE_FLAGS = (
    *("out", "fps", "export", "pose_assets", "strict"),
    *("rig", "bone_map", "controls", "root_bone", "arms", "legs", "frame_start", "at", "heading"),
    *("into", "parts", "ground", "defer_shot"),
    *("interpolation", "rotation", "in_place"),
)
