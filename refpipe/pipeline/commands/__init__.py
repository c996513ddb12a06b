"""The commands that make no new result."""
