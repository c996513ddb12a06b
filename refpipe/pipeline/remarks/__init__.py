"""The animator's corrections and hand edits: gathering them, keeping them, and applying them in order."""
