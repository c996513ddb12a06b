"""Weighing all the evidence of a shot into poses, and saying how sure they are."""
