"""Read what earlier releases stored in another shape."""

from itertools import count, takewhile
from typing import Any

import numpy as np

from refpipe.core.filmed.view import Solved
from refpipe.core.motion import DOUBTED_PARTS
from refpipe.core.scene import Scene

type Plain = dict[str, Any]


def _contact(old: Plain, part: str, **target: Plain) -> Plain:
    return {"start": old["start"], "end": old["end"], "part": part, "target": target}


def _scene_of_one_motion(old: Plain) -> Plain:
    """Up to 0.2.0 a motion held its cameras, and had a list for each kind of contact."""
    contacts = [
        *(_contact(one, f"foot.{one['side']}", Ground=one) for one in old["plants"]),
        *(
            _contact(one, one["part"], Spot=one | {"on_floor": one["on"] == "floor"})
            for one in old.get("contacts", ())
        ),
        *(_contact(one, "hand.L", OtherPart=one | {"part": "hand.R"}) for one in old.get("grips", ())),
    ]
    doubt = np.zeros((len(old["times"]), len(DOUBTED_PARTS)))
    if (known := old.get("doubt")) is not None:
        doubt[:, : known.shape[1]] = known
    pose = {"hips": old["hips"], "rotations": old["rotations"].astype(float)}
    names = takewhile(lambda name: f"{name}_focal" in old, (f"camera{n if n > 1 else ''}" for n in count(1)))
    return {
        "performers": [old | {"pose": pose, "doubt": doubt, "contacts": contacts}],
        "cameras": [
            {"times": old["times"]}
            | {field: old[f"{name}_{field}"] for field in ("position", "rotation", "focal")}
            for name in names
        ],
    }


def upgraded(plain: Plain, kind: type) -> Plain:
    """Return the contents of a data file in today's shape."""
    if kind in (Scene, Solved) and "plants" in plain:
        scene = _scene_of_one_motion(plain)
        return scene if kind is Scene else {"scene": scene}
    if "footfalls" in plain and "hips" in plain:  # a loop had its pose among its own fields
        return plain | {"pose": plain}
    return plain


def upgraded_source(source: Plain) -> Plain:
    """Up to 0.2.0 a clip's digest was the first of the things that its track was made from."""

    def with_content(record: Plain) -> Plain:
        return {"content": next(iter(record.get("tracking", ())), "")} | record

    return with_content(source) | {"views": list(map(with_content, source.get("views", ())))}
