"""Measurements to warnings."""
