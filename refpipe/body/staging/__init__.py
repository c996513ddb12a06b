"""Fit a motion to a shot: its ground, its objects, and the action around it. Start at `fit.py`."""
