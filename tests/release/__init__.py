"""What releases 0.1.0 (commit 30b196c) and 0.2.0 (b5d62bf) promised. A test here changes only with a break
that CHANGELOG.md gives the upgrade step for.

They use only the names in `refpipe` itself and the command line, so that any module may move, and they
compare no figure of a new solve.

`studio.tar.xz` is a project as 0.1.0 left it, in /mnt/studio, with its files' dates:

    shot/      refpipe block take.mp4, with refpipe.toml and take.toml
    cycles/    refpipe cycle "16-frame heavy walk" --fps 24 --rig HERO --bone-map MAP --out heavy.refpipe
               refpipe cycle "8-frame idle" --set --fps 12 --out set.refpipe
    drop/      refpipe watch drop --once, on the rig and map that its refpipe.toml names; one clip failed
    rigs/      a Basic Human whose `root` and `torso` are renamed, and its bone map

`studio-0.2.0.tar.xz` is another, as 0.2.0 left it. Its two largest sheets and reports are deleted.

    shot/      refpipe block take.mp4 --rig HERO --view side.mp4 --view-offset 0.133 --flip arm.L:8
               --hold 13:15 --add-key 10, with a pin in take.toml. Both views are from one angle
    acting/    refpipe block talk.mp4 --fps 12 --quality draft --framing upper --hands tracked. It has sound
    cycles/    refpipe cycle "12-frame walk" --fps 12 --rig HERO --out walk.refpipe
    drop/      refpipe watch drop --once: a take with a second view and a hold in its file; one clip failed
    rigs/      a plain skeleton, from tests/skeletons.py

The clips are cuts of data/walk-side.mp4.
"""
