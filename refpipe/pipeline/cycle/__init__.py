"""`refpipe cycle`: from a brief to a loop."""
