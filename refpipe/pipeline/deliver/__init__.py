"""From chosen keys to the files of a result."""
