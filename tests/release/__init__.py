"""What release 0.1.0 (commit 30b196c) promised. These tests are added to, and never changed.

They use only the names in `refpipe` itself and the command line, so that any module may move, and they
compare no figure of a new solve.

`studio.tar.xz` is a project as that release left it, in /mnt/studio, with its files' dates:

    shot/      refpipe block take.mp4, with refpipe.toml and take.toml
    cycles/    refpipe cycle "16-frame heavy walk" --fps 24 --rig HERO --bone-map MAP --out heavy.refpipe
               refpipe cycle "8-frame idle" --set --fps 12 --out set.refpipe
    drop/      refpipe watch drop --once, on the rig and map that its refpipe.toml names; one clip failed
    rigs/      a Basic Human whose `root` and `torso` are renamed, and its bone map

The clips are cuts of data/walk-side.mp4.
"""
