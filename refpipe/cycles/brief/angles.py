"""Angles, which are of a part of the body or of the ground, and slopes that have none."""

import math

from refpipe.cycles.brief.meaning import Brief, contradiction
from refpipe.cycles.brief.terms import Term, Terms

USUAL_SLOPE = 10.0  # degrees
ANGLE_DIALS = {"lean", "hunch", "head_down", "arms_out", "arms_forward", "elbow_bend", "toe_out"}
BACKWARD, FORWARD = ("back", "backward", "backwards"), ("forward", "forwards")


def _is_posture(term: Term) -> bool:
    return len(term.dials) == 1 and set(term.dials) <= ANGLE_DIALS


def _owner(terms: Terms, number: Term) -> Term | None:
    """Return the slope or the posture that stands beside a number."""
    beside = [terms.beside(number, 1), terms.beside(number, -1)]
    if beside[1].kind == "slope" and terms.before(beside[1], "degree").kind != "way":
        beside.reverse()  # "slope 7 degrees head down"
    elif terms.after(beside[0]).kind == "angle" and terms.before(beside[1]).kind != "angle":
        beside.reverse()  # "lean 15° slope 5°": each number follows its word
    beside += [terms.before(number, "way", "degree"), terms.after(number, "way", "degree")]
    if terms.is_alone(number) and number.place:
        beside.append(terms[number.place - 1])
    return next((term for term in beside if term.is_ground or _is_posture(term)), None)


def _read_posture(terms: Terms, posture: Term, angle: Term, brief: Brief) -> None:
    ((dial, usual),), way = posture.dials.items(), terms.after(angle)
    sign = math.copysign(1, usual)
    if dial == "lean" and way.text in (*BACKWARD, *FORWARD):
        sign = -1 if way.text in BACKWARD else 1
        way.claim()
    if not posture.negator:
        degrees = angle.value if angle.value < 0 and sign < 0 else sign * angle.value
        brief.state(dial, degrees, f"{posture.text} {angle.text}")
        posture.claim()
    angle.claim()


def _is_of_the_ground(terms: Terms, number: Term) -> bool:
    """A bare angle is a slope, unless something near it may have one. A percentage needs a slope."""
    has_slope = terms.is_alone(number) and any(term.is_ground for term in terms)
    parts = [term for term in terms.phrase_of(number) if term.kind in ("limb", "side") and not term.used]
    return not parts and (number.kind == "angle" or has_slope)


def _ways(terms: Terms, ground: list[Term]) -> list[tuple[Term, float]]:
    """Return each term that says which way the ground goes, with 1 for up and -1 for down."""
    ways = [
        (term, math.copysign(1, term.settings["incline"])) for term in ground if term.settings.get("incline")
    ]
    ways += [(term, -1.0) for term in ground if term.kind in ("angle", "percent") and term.value < 0]
    for way in terms.of("way"):
        near = (
            terms.after(way, "degree", "preset"),
            terms.after(way, "degree"),
            terms.before(way),
        )
        is_of_limb = terms.beside(way, -1).kind == "limb" and terms.beside(way, 1).text not in (
            "a",
            "an",
            "the",
        )
        if not is_of_limb and (any(term in ground for term in near) or terms.is_alone(way)):
            ways.append((way, 1.0 if way.text == "up" else -1.0))
    return ways


def _degrees(number: Term) -> float:
    return float(abs(number.value if number.kind == "angle" else math.degrees(math.atan(number.value))))


def _read_slope(terms: Terms, ground: list[Term], brief: Brief) -> None:
    ways = _ways(terms, ground)
    for term in [*ground, *(way for way, _ in ways)]:
        # A user's preset may have a slope among much else, which is read with the styles.
        if not term.dials and set(term.settings) <= {"incline"}:
            term.claim()
    wanted, ways = [term for term in ground if not term.negator], [w for w in ways if not w[0].negator]
    if not wanted:
        brief.imply("incline", 0.0)
        return
    for way, sign in ways:
        if sign != ways[0][1]:
            raise contradiction(ways[0][0].text, way.text)
    sign = ways[0][1] if ways else 1.0
    numbers = [term for term in wanted if term.kind in ("angle", "percent")]
    for number in numbers:
        brief.state("incline", sign * _degrees(number), number.text)
    if not numbers:
        usual = next((term.settings["incline"] for term in wanted if term.settings), USUAL_SLOPE)
        brief.state("incline", sign * abs(usual) * math.prod(term.amount for term in wanted), wanted[0].text)


def _give_degrees(terms: Terms) -> None:
    """Read "slope -8" in degrees, as the flag is. A grade might be a percentage, so it is not read."""
    for number in [term for term in terms if term.is_bare_number]:
        owner = terms.before(number)
        is_in_degrees = _is_posture(owner) or (owner.is_ground and owner.text not in ("grade", "gradient"))
        if is_in_degrees and terms.after(number).kind not in ("person", "limb"):  # which it might count
            number.kind = "angle"


def read_angles(terms: Terms, brief: Brief) -> None:
    _give_degrees(terms)
    ground = [term for term in terms if term.is_ground]
    for number in [term for term in terms.of("angle", "percent") if not term.used]:
        owner = _owner(terms, number)
        if owner and _is_posture(owner):
            if number.kind == "angle":
                _read_posture(terms, owner, number, brief)
        elif owner or _is_of_the_ground(terms, number):
            number.negator = number.negator or (owner and owner.negator)
            ground.append(number)
    if ground:
        _read_slope(terms, ground, brief)
