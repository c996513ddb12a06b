"""Further phones: lining them up, and pooling what they see."""
