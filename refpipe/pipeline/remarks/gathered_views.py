"""The further views of a run: those of its settings, and those that its result has gathered."""

import os
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from refpipe.core.errors import RefpipeError, UsageError
from refpipe.footage.files import VIDEO_SUFFIXES
from refpipe.pipeline.jobs.lineage import Lineage, content_of
from refpipe.pipeline.remarks.told import Line, OtherView
from refpipe.results.places import way_to
from refpipe.results.result import CORRECTIONS
from refpipe.settings.model import MOST_VIEWS, Settings

type Views = dict[Path, float | None]  # each with the offset that was given for it


def views_of(settings: Settings) -> Views:
    return dict(zip_longest(settings.view, settings.view_offset))


def with_views(settings: Settings, views: Views) -> Settings:
    offsets = list(views.values())
    while offsets and offsets[-1] is None:
        offsets.pop()
    return settings.model_copy(update={"view": tuple(views), "view_offset": tuple(offsets)})


def _found(view: OtherView, clip: Path, lineage: Lineage) -> Path:
    """Return a view's clip. It may have stayed behind when the first clip moved, or been renamed with it."""
    earlier = lineage.same_footage
    folders = dict.fromkeys([clip.parent, *(result.clip.parent for result in earlier if result.clip)])
    paths = [Path(os.path.normpath(folder / view.way)) for folder in folders]
    if there := next(filter(Path.exists, paths), None):
        return there
    records = (record for result in earlier for record in result.source.views)
    contents = {record.content for record in records if record.name == paths[0].name}
    beside = (one for path in paths for one in path.parent.glob("*") if one.suffix.lower() in VIDEO_SUFFIXES)
    if contents and (renamed := next((one for one in beside if content_of(one) in contents), None)):
        return renamed
    listing = next((one.folder / CORRECTIONS for one in earlier if (one.folder / CORRECTIONS).exists()), None)
    raise RefpipeError(
        f"{paths[0]} is a view of this take, but it is no longer there.",
        f"Put it back, {f'delete its line in {listing}, ' if listing else ''}or start over with --fresh.",
    )


def merged_views(
    lines: list[Line], clip: Path, filed: Views, asked: Views, lineage: Lineage
) -> tuple[list[Line], Views]:
    """Return the lines with every view that no settings file gives, and all the views to use.

    A view that is given again, by any name, changes nothing but the offset, if it comes with one.
    """
    views, known, merged = dict(filed), {content_of(path) or path: path for path in filed}, list[Line]()
    places: dict[Path, int] = {}
    given = (OtherView(way_to(path, clip.parent), offset) for path, offset in asked.items())
    typed = dict(zip(given, asked, strict=True))
    for line in (*lines, *typed):
        if not isinstance(line, OtherView):
            merged.append(line)
            continue
        path = typed.get(line) or _found(line, clip, lineage)
        path = known.setdefault(content_of(path) or path, path)
        if path not in views or (line.offset is not None and (line in typed or path not in filed)):
            views[path] = line.offset
        if path not in filed and places.setdefault(path, len(merged)) == len(merged):
            merged.append(line)
    for path, place in places.items():
        first = merged[place]
        assert isinstance(first, OtherView)
        merged[place] = replace(first, way=way_to(path, clip.parent), offset=views[path])
    if len(views) >= MOST_VIEWS:
        raise UsageError(
            f"A take can have {MOST_VIEWS} views in all, and with the result's own this one has "
            f"{len(views) + 1}.",
            f"Delete one's line in its {CORRECTIONS}, or start over with --fresh.",
        )
    return merged, views
