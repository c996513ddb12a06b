"""Read a brief, generate a gait, and close a loop."""
