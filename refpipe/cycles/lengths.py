"""The lengths that a cycle can have. `on` is the number of frames for which each pose is held."""

from refpipe.core.errors import UsageError

# A step needs a pose for each of its keys: contact, down, passing and up.
STEP_POSES = 4
FEWEST_POSES = 2 * STEP_POSES


def even_length(frames: float, on: int = 1) -> int:
    """Return the nearest length of cycle that has room for its keys, and both contacts on a pose."""
    return on * max(FEWEST_POSES, 2 * round(frames / on / 2))


def check_length(frames: int, on: int) -> None:
    if frames < FEWEST_POSES * on:
        raise UsageError(
            f"On {on}s, {frames} frames hold {frames // on} poses, and a cycle needs {FEWEST_POSES}.",
            f"Ask for at least {FEWEST_POSES * on} frames, or hold each pose for fewer.",
        )
    if spare := frames % on:
        raise UsageError(
            f"On {on}s a cycle's length is a multiple of {on}, and {frames} frames is not.",
            f"Ask for {frames - spare} or {frames - spare + on} frames.",
        )
