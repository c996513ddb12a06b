"""Key a motion on any rig."""
