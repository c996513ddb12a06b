"""The animator's shot: the action that is keyed into, the set that is stood on, and the camera."""
