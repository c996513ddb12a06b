"""Track a clip, for tests that need nothing solved or keyed."""

from refpipe.pipeline.shot.capture import follow_several, open_clip
from refpipe.runtime.progress import Progress
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve


def tracks_of(path, subjects=None, **flags):
    settings = resolve(Settings, path, {"quality": "draft"} | flags)
    company = follow_several(open_clip(path, settings, 24), settings, subjects, Progress())
    return [one.track for one in company.followed]
