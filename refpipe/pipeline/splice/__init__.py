"""`refpipe splice`: from results to a result."""
