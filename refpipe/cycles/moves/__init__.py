"""The moves that are played once, between two loops: starts, stops, changes of gait, turns and a jump."""
