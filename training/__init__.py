"""Makes the files in `data/` from motion capture. Not part of the installed package."""
