"""The output folder: where it goes, who owns which file in it, and how a result is published."""
