"""Overlay frames, the pose sheet and the report."""
