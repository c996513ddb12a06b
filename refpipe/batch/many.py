"""A list of clips: on this machine, or on a Dask cluster that shares its storage."""

import os
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Any

from refpipe.batch.isolation import ClipListener, Outcome, Runner
from refpipe.core.errors import FootageError, SetupError, UsageError
from refpipe.footage.files import find_clips, further_views, is_result, is_sequence
from refpipe.pipeline.jobs.footage_job import Request
from refpipe.runtime.children import POLL_SECONDS
from refpipe.settings.sources import anchored, check_flags

CONNECT_SECONDS = 10


def requests_for(paths: list[Path], flags: dict[str, Any]) -> list[Request]:
    """Return a request for each clip that is named, or is in a folder that is."""
    check_flags(flags)
    paths = [Path(os.path.abspath(path)) for path in paths]
    if results := [path for path in paths if path.is_dir() and is_result(path)]:
        raise UsageError(
            f"{results[0]} is a result, not footage.",
            "Give the clip, or open the result with `refpipe review`.",
        )
    folders = {path for path in paths if path.is_dir() and not is_sequence(path)}
    clips = dict.fromkeys(
        clip for path in paths for clip in (find_clips(path) if path in folders else [path])
    )
    further = {view for clip in clips for view in further_views(clip)}
    clips = {clip: None for clip in clips if clip not in further}
    if not clips:
        raise FootageError(
            f"There is no clip in {', '.join(map(str, paths))}.", "Give videos, or a folder that holds some."
        )
    # Under --out, results keep the folders that tell their clips apart. Each drive has its own top.
    places = [path if path in folders else path.parent for path in paths]
    tops = {
        place.anchor: Path(os.path.commonpath([p for p in places if p.anchor == place.anchor]))
        for place in places
    }
    return [Request(clip, anchored(flags, Path.cwd()), tops[clip.anchor]) for clip in clips]


def here(requests: list[Request], runner: Runner, at_once: int, listener: ClipListener) -> Iterator[Outcome]:
    pool = ThreadPoolExecutor(at_once)
    try:
        running = {pool.submit(runner.run, request, listener) for request in requests}
        while running:  # Windows hears Ctrl-C only between waits
            finished, running = wait(running, POLL_SECONDS, FIRST_COMPLETED)
            yield from (one.result() for one in finished)
    finally:
        runner.stopping = True
        pool.shutdown(cancel_futures=True)
        runner.close()


def on_cluster(requests: list[Request], runner: Runner, address: str) -> Iterator[Outcome]:
    """Dask gives the job of a worker that dies to another."""
    try:
        import distributed
    except ImportError as error:
        raise SetupError(
            "--scheduler needs Dask, which is not installed.", "Install refpipe with its `dask` extra."
        ) from error
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise SetupError(
            f"No Dask scheduler answers at {address}.",
            "Check the address, as in tcp://HOST:8786, and that `dask scheduler` is running.",
        ) from error
    runner = replace(runner, stays_warm=False)  # each task gets a copy of it
    with client:
        futures = {client.submit(runner.run, request, pure=False): request for request in requests}
        for future in distributed.as_completed(futures):
            try:
                yield future.result()
            except Exception as error:
                yield Outcome(
                    futures[future].clip,
                    "failed",
                    cause=f"The cluster could not run it: {error}.",
                    remedy="Check that every worker has refpipe, and sees the same paths.",
                )
