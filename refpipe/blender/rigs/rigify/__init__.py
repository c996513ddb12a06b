"""Rigify. Nothing outside this folder names one of its controls."""
