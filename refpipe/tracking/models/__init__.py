"""The model files, and running them."""
