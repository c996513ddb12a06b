"""Track to Motion: a 3D skeleton on a floor, with its contacts, its doubts and its cameras."""
