"""Renders a Gymnasium environment as a PNG."""

from __future__ import annotations

import base64
import os
import struct
import traceback
import zlib
from typing import Any

import numpy as np

SIGNATURE = b"\x89PNG\r\n\x1a\n"
COLOR_TYPES = {1: 0, 3: 2, 4: 6}  # PNG's numbers for gray, RGB and RGBA, by channels


def render(env: Any) -> str:
    """Returns the frame in base64.

    A copy of the process draws it. So a renderer can't use up the episode's random numbers,
    or leave threads and files that would stop a fork.
    """
    reader, writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            with open(writer, "wb") as pipe:
                try:
                    pipe.write(draw(env))
                except Exception:
                    pipe.write(traceback.format_exc(-1).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as source:
        output = source.read()
    if os.waitpid(pid, 0)[1] != 0 or not output.startswith(SIGNATURE):
        raise RuntimeError(f"render failed: {output[:2000].decode(errors='replace') or 'a crash'}")
    return base64.b64encode(output).decode()


def draw(env: Any) -> bytes:
    for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):
        os.environ.setdefault(driver, "dummy")  # pygame needs no screen or speaker
    if env.render_mode is None:
        env.unwrapped.render_mode = "rgb_array"
    return png(np.atleast_3d(env.render()))


def png(pixels: Any) -> bytes:
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in COLOR_TYPES:
        raise ValueError(f"a frame must be an image of uint8, not {pixels.dtype} {pixels.shape}")
    height, width, channels = pixels.shape
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))  # each begins with 0: no filter
    header = struct.pack(">IIBBBBB", width, height, 8, COLOR_TYPES[channels], 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND")
    return SIGNATURE + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
