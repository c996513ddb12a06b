"""Everything that runs inside Blender. Needs bpy and numpy alone."""
