"""Landmarks to a 3D skeleton on a floor, with foot contacts and a camera."""
