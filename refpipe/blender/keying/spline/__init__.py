"""What a spline pass needs beyond its keys."""
