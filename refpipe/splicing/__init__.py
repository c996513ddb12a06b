"""Join stretches of takes into one motion with its keys. Start at `join.py`."""
