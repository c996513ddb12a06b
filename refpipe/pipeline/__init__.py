"""Orders the stages into whole jobs. The stages know `core`, never each other."""
