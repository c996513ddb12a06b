"""Who is in a clip, and where."""
