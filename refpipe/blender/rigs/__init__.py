"""The `Rig` protocol, and a folder for each kind of rig."""
