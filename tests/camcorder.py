"""Field-coded H.264, as camcorders write it. No encoder in FFmpeg's wheel can, so this stores raw samples."""

import re
from fractions import Fraction

import av
import cv2
import numpy as np

RAW_MACROBLOCK = 25  # I_PCM
KEY_SLICE, SLICE, SEQUENCE, PICTURE, DELIMITER = 5, 1, 7, 8, 9  # kinds of unit


def _ue(*numbers):
    """Exp-Golomb codes."""
    return "".join("0" * ((n + 1).bit_length() - 1) + f"{n + 1:b}" for n in numbers)


def _packed(bits):
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8)


def _unit(kind, payload):
    importance = 0 if kind == DELIMITER else 0x60
    return b"\0\0\0\1" + bytes([importance | kind]) + re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", payload)


def _headers(width, height, fps):
    pairs_of_rows = -(-height // 32)
    main_profile = f"{77:08b}{0:08b}{40:08b}"
    counters = _ue(0, 0, 2, 1) + "0"  # four bits of frame number, shown in order, one reference
    size = _ue(width // 16 - 1, pairs_of_rows - 1) + "001"  # fields allowed
    crop = "1" + _ue(0, 0, 0, (32 * pairs_of_rows - height) // 4)
    timing = f"100001{1:032b}{2 * fps:032b}10000"
    sequence = _packed(main_profile + counters + size + crop + timing + "1")
    picture = _packed(_ue(0, 0) + "00" + _ue(0, 0, 0) + "000" + _ue(0, 0, 0) + "0001")
    return _unit(SEQUENCE, sequence) + _unit(PICTURE, picture)


def _macroblocks(field):
    field = np.pad(field, ((0, -len(field) % 16), (0, 0), (0, 0)), "edge")
    rows, columns = field.shape[0] // 16, field.shape[1] // 16
    samples = cv2.cvtColor(field, cv2.COLOR_RGB2YUV_I420).ravel()
    planes = np.split(samples, [rows * columns * 256, rows * columns * 320])
    tiles = [
        plane.reshape(rows, side, columns, side).swapaxes(1, 2).reshape(rows * columns, -1)
        for plane, side in zip(planes, (16, 8, 8), strict=True)
    ]
    return [block.tobytes() for block in np.hstack(tiles)]


def _field(image, number, bottom):
    header = _ue(0, 7, 0) + f"00001{bottom}" + ("0" if bottom else _ue(number % 2) + "00") + _ue(0)
    blocks = _packed(_ue(RAW_MACROBLOCK)).join(_macroblocks(image[bottom::2]))
    return _unit(SLICE if bottom else KEY_SLICE, _packed(header + _ue(RAW_MACROBLOCK)) + blocks + b"\x80")


def write_fields(path, frames, fps, stamp_both):
    """Write each frame as two fields. Camcorders differ in whether the second has a timestamp."""
    height, width = frames[0].shape[:2]
    start = _unit(DELIMITER, b"\x10")
    with av.open(str(path), "w") as container:
        stream = container.add_mux_stream("h264", width=width, height=height)
        for number, image in enumerate(frames):
            top = start + _headers(width, height, fps) + _field(image, number, 0)
            bottom = start + _field(image, number, 1)
            for half, data in enumerate([top, bottom] if stamp_both else [top + bottom]):
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 2 * fps), not half
                packet.pts = packet.dts = 2 * number + half
                container.mux(packet)
    return path
