"""Each setting once, and the files and flags that give them values."""
