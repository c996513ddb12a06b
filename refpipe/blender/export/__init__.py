"""Baked files for engines."""
