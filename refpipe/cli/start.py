"""Where the program starts. Blender takes longest to load, so it is started before anything else is."""

import gc
import sys

from refpipe.runtime.blender import drop_early, start_early
from refpipe.runtime.children import collect_rarely

NEED_BLENDER = ("block", "cycle", "export", "splice", "spline")


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[1:] and arguments[0] in NEED_BLENDER and {"-h", "--help"}.isdisjoint(arguments):
        start_early()
    collect_rarely()
    try:
        from refpipe.cli import main as commands

        commands.main()
    finally:
        drop_early()
        gc.freeze()  # so that leaving does not search everything for garbage
