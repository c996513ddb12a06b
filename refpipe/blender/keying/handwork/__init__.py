"""The animator's own keys: finding them, and keeping them."""
