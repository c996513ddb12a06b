"""Many clips, each in a process of its own: from a list, on a cluster, or from a watched folder."""
