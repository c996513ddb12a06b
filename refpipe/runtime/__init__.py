"""Child processes, progress, and the machine."""
