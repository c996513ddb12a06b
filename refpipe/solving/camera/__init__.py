"""The lens, the pan, and which way is up."""
