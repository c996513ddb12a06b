"""Switch off the Python in a character's file, which would run when the result is opened or rendered."""

from collections.abc import Iterator

import bpy

from refpipe.core.caution import Caution, listed

MOST_NAMED = 6  # in one message


def some(names: list[str]) -> str:
    more = [f"{len(names) - MOST_NAMED} more"] * (len(names) > MOST_NAMED)
    return listed([*names[:MOST_NAMED], *more])


def needs_python(curve: bpy.types.FCurve) -> bool:
    """Blender works a simple expression out by itself."""
    return bool(curve.driver and curve.driver.type == "SCRIPTED" and not curve.driver.is_simple_expression)


def _curves(owner: bpy.types.ID) -> Iterator[bpy.types.FCurve]:
    """A material's nodes are no data-block of their own, and a script can put a driver in an action."""
    for part in (owner, getattr(owner, "node_tree", None)):
        if animation := getattr(part, "animation_data", None):
            yield from animation.drivers
    for layer in owner.layers if isinstance(owner, bpy.types.Action) else ():
        yield from (curve for strip in layer.strips for bag in strip.channelbags for curve in bag.fcurves)


def _live(owner: bpy.types.ID) -> Iterator[tuple[str, bpy.types.bpy_struct, str, bool]]:
    """Yield each piece of Python that would run: its name, what holds it, its switch, and the off value."""
    if isinstance(owner, bpy.types.Text) and owner.use_module:
        yield f"the text '{owner.name}'", owner, "use_module", False
    for curve in _curves(owner):
        if needs_python(curve) and not curve.mute:
            yield f"the driver of {curve.data_path} in '{owner.name}'", curve, "mute", True
    for layer in owner.view_layers if isinstance(owner, bpy.types.Scene) else ():
        for module in layer.freestyle_settings.modules:
            if module.use and module.script:
                yield f"the Freestyle module '{module.script.name}'", module, "use", False


def _is_borrowed(owner: bpy.types.ID) -> bool:
    return bool(owner.library or owner.override_library)


def _bringing_python() -> list[bpy.types.ID]:
    """Return the linked data that holds Python, and whatever links or overrides bring that in."""
    found = [owner for owner in bpy.data.all_ids if owner.library and any(_live(owner))]
    users = bpy.data.user_map() if found else {}
    for owner in found:
        found += [user for user in users[owner] if _is_borrowed(user) and user not in found]
    roots = {owner.override_library.hierarchy_root for owner in found if owner.override_library}
    overrides = (owner for owner in bpy.data.all_ids if owner.override_library and owner not in found)
    return found + [owner for owner in overrides if owner.override_library.hierarchy_root in roots]


def _make_local() -> list[Caution]:
    """A library is read afresh on each opening, so nothing that stays linked can be switched off."""
    borrowed, libraries = _bringing_python(), set()
    for owner in borrowed:
        if not owner.library:
            libraries.add(f"'{owner.override_library.reference.library.name}'")
            owner.make_local(clear_liboverride=True)
    linked = [owner for owner in borrowed if owner.library]
    # Blender makes local only what local data uses, so this works down from the top. The rest is unused.
    waiting = list(linked)
    while waiting:
        users = bpy.data.user_map(subset=waiting)
        if not (used := [owner for owner in waiting if any(not user.library for user in users[owner])]):
            break
        for owner in used:
            libraries.add(f"'{owner.library.name}'")
            owner.make_local(clear_liboverride=True)
        waiting = [owner for owner in waiting if owner not in used]
    bpy.data.batch_remove([owner for owner in linked if owner.library])
    message = f"What brings Python in from {some(sorted(libraries))} was made local, to switch that off."
    advice = "To keep the link, append the new action to your own file."
    return [Caution("links-made-local", message, advice)] if libraries else []


def disarm() -> list[Caution]:
    """Switch off all the Python of the open file, and say what that was."""
    notes, names = _make_local(), []
    for owner in bpy.data.all_ids:
        for name, holder, switch, off in _live(owner):
            setattr(holder, switch, off)
            names.append(name)
    message = f"Python in the character's file was switched off: {some(list(dict.fromkeys(names)))}."
    advice = (
        "If you trust the file, tick Text > Register in the Text Editor, a driver's box in the Drivers "
        "editor, or a module's under Freestyle; then save, and open it again with scripts allowed."
    )
    return notes + [Caution("scripts-off", message, advice)] * bool(names)
