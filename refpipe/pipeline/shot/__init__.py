"""`refpipe block`: from a clip to a solved and keyed shot."""
