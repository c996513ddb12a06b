"""From the solved body to a performance: the quiet legs, the head, the hands and the fingers."""
