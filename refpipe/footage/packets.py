"""When each frame of a video is shown, read from its packets without decoding them."""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from refpipe.footage.decode import frames_from, open_video, video_stream
from refpipe.footage.limits import MAX_FRAMES, check_count, check_length

TIMED_FRAMES = 6  # this many are decoded to learn how long an interlaced frame lasts
# A second field comes half a frame after the first, and the next frame a whole one.
WITHIN_FRAME = 0.75


class Packet(NamedTuple):
    stamp: int | None
    is_keyframe: bool


def read_packets(path: Path, index: int) -> list[Packet]:
    """Return a stream's packets in the order of decoding. Reading stops as soon as a limit is passed."""
    packets: list[Packet] = []
    with open_video(path) as container:
        stream = video_stream(container, index)
        tick, start = float(stream.time_base or 0), None
        try:
            for packet in container.demux(stream):
                if packet.size and not packet.is_discard and not packet.is_corrupt:
                    packets.append(Packet(packet.pts, packet.is_keyframe))
                    check_count(path, len(packets), MAX_FRAMES, "frames")
                    if packet.pts is not None:
                        start = packet.pts if start is None else start
                        check_length(path, (packet.pts - start) * tick)
        except av.FFmpegError:
            pass  # cut off here; the declared length shows how much is missing
    return packets


def without_second_fields(path: Path, index: int, packets: list[Packet]) -> list[Packet]:
    """Keep one packet for each frame of interlaced H.264, which may store any frame as two fields."""
    with open_video(path) as container:
        frames = islice(frames_from(container, video_stream(container, index), None), TIMED_FRAMES)
        shown = [frame.pts for frame in frames if frame.pts is not None]
    if len(shown) < 2:
        return packets
    within = WITHIN_FRAME * float(np.median(np.diff(shown)))
    kept: list[Packet] = []
    first_field = None  # the stamp of the packet before, unless that one completed a frame
    for packet in packets:
        if first_field is not None and (packet.stamp is None or 0 <= packet.stamp - first_field < within):
            first_field = None
        else:
            kept.append(packet)
            first_field = packet.stamp
    return kept
