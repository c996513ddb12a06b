"""`--controls`: a Rigify rig that is fitted to a plain skeleton, and turns that skeleton's own bones."""
