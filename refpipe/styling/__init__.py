"""Motion to Motion: a gait's manner, load, slope, overlap and textbook timing."""
