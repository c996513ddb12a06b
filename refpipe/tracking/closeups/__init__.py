"""Hands and face, read in close crops."""
