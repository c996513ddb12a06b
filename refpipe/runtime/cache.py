"""The user's cache. Whatever is in it can be deleted, and is fetched or made again."""

import os
from pathlib import Path

import platformdirs


def cache_for(name: str) -> Path:
    return Path(os.environ.get("REFPIPE_CACHE") or platformdirs.user_cache_dir("refpipe")) / name
