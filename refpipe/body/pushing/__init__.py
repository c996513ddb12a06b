"""Strengthen poses along their line of action."""
