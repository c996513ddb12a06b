"""Makes `data/prior.npz`, the lifter's weights. The steps are in `docs/training.md`.

Without PyTorch: `wardrobe` and `convert` pack the assets, and `staging` makes a shot from the `corpus`.
On PyTorch: `film` renders and tracks those shots, and `train` learns from what it read.
"""
