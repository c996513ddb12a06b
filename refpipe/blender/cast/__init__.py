"""Several characters in one file, keyed so that they meet."""
