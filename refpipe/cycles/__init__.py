"""Loops from footage or from words, and the weight that any motion can be given."""
