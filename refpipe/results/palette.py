"""Colours, as 8-bit sRGB, that mean the same thing in every picture."""

TINTS = {"body": (214, 208, 198), "L": (240, 140, 70), "R": (70, 150, 235)}
GRAVITY = (255, 220, 60)
WARNING = (255, 110, 95)
BACKDROP = (66, 70, 78)
GROUND = (104, 109, 119)
