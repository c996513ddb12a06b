"""Find starts, stops, turns, jumps and steps to the side in motion capture, and take their mean shapes."""
