"""What the animator says, as evidence about a motion."""
