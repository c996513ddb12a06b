"""Finding what rests on what."""
