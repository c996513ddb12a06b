"""Several performers in one space: where each stands, where they touch, and their volumes."""
