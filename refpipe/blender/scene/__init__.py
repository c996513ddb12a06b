"""Everything around the rig: camera, reference, review edit and workspaces."""
