"""The network that guesses a body in 3D from its landmarks."""
