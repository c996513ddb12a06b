"""Mend the touches that the animator's own poses have pulled apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refpipe.body.flesh import flesh_of
from refpipe.body.together.beside import Beside, skin_of
from refpipe.body.together.goals import Bond, bonds_of
from refpipe.body.together.touching import exact, with_bonds
from refpipe.core.arrays import Array
from refpipe.core.contacts import point
from refpipe.core.motion import Motion


def _as_posed(motions: Sequence[Motion], bond: Bond, posed: Sequence[Array]) -> Bond:
    """A hand that was posed stays. Its partner's comes to it, or it has a new place on their skin."""
    contact, target = bond.contact, bond.contact.target
    own, theirs = (posed[n][contact.covers(posed[n])] for n in (bond.one, bond.other))
    if target.apart:
        return (
            replace(bond, share=len(theirs) / (len(own) + len(theirs))) if len(own) or len(theirs) else bond
        )
    if not len(own):
        return bond
    one, other = Beside.of(motions[bond.one], own), Beside.of(motions[bond.other], own)
    place = np.median(other.offset(target.part, one.at[contact.joint]), 0)
    offset = skin_of(other.body, target.part).resting(place, flesh_of(one.body, contact.joint))
    return replace(bond, contact=replace(contact, target=replace(target, offset=point(offset))))


def touching_again(
    before: Sequence[Motion], motions: Sequence[Motion], posed: Sequence[Array]
) -> list[Motion]:
    """`motions` have followed the poses that each was given at these times. Only arms move."""
    if not (any(map(len, posed)) and (bonds := list(bonds_of(before)))):
        return list(motions)
    motions, settled = exact(motions, [_as_posed(motions, bond, posed) for bond in bonds])
    return with_bonds(motions, bonds, settled)
