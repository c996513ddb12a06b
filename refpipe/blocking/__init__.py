"""Motion to key poses and holds."""
