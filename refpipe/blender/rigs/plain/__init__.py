"""A plain skeleton, such as Mixamo's, Unreal's or a VRM's: no controls, so its own bones are keyed."""
