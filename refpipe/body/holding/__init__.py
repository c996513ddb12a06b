"""The one solver that holds contacts, with the floor and the body's own volume. Start at `solve.py`."""
