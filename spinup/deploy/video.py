"""Recording episodes as GIF or MP4, with or without a screen."""

import contextlib
import importlib.util
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from spinup.deploy.screen import has_screen
from spinup.errors import UsageError, describe
from spinup.runs.files import writing

_MOST_FRAMES = 3000  # they are held in memory until the end
_GIF_WIDTH, _GIF_FPS = 320, 20
_PROBE = "import mujoco; context = mujoco.GLContext(8, 8); context.make_current(); context.free()"


def choose_headless_renderer() -> None:
    """Set MUJOCO_GL to a backend that works here. Call it before MuJoCo is imported."""
    if has_screen() or "MUJOCO_GL" in os.environ:
        return
    for backend in ("egl", "osmesa"):
        # In another process: a backend that fails can leave this one unable to load the next.
        probe = subprocess.run(
            [sys.executable, "-c", _PROBE], env=os.environ | {"MUJOCO_GL": backend}, capture_output=True
        )
        if probe.returncode == 0:
            os.environ["MUJOCO_GL"] = backend
            return


def follow_the_robot(env: Any) -> None:
    """Use a MuJoCo model's tracking camera. Gymnasium 1.4 defaults to a still one, which a runner soon leaves."""
    with contextlib.suppress(AttributeError, KeyError):  # not MuJoCo, or no such camera
        env.unwrapped.mujoco_renderer.camera_id = env.unwrapped.model.camera("track").id


def drop_renderer(env: Any) -> None:
    """Free a closed MuJoCo environment's viewer now. Left until Python exits, it prints tracebacks.

    PyOpenGL keeps the stack that first imported it, so the environment itself may never be collected.
    """
    if getattr(env.unwrapped, "mujoco_renderer", None):
        env.unwrapped.mujoco_renderer = None


def why_rendering_failed(error: BaseException) -> UsageError:
    if "pygame" in str(error):
        return UsageError('This environment draws with pygame: pip install "gymnasium[classic-control]"')
    return UsageError(
        f"The environment cannot draw itself ({describe(error)}). Without a screen, MuJoCo needs OSMesa "
        "(apt-get install libosmesa6) or EGL (libegl1); any other needs render_mode='rgb_array'."
    )


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in (".gif", ".mp4"):
        raise UsageError(f"--video {path}: the name must end in .gif or .mp4.")
    if path.suffix.lower() == ".mp4" and importlib.util.find_spec("imageio_ffmpeg") is None:
        raise UsageError("MP4 needs the video extra (pip install imageio-ffmpeg); a .gif needs nothing more.")


@contextlib.contextmanager
def recording(env: Any, path: Path) -> Iterator[Any]:
    """Yields a function to call at each state; writes the file at the end of the block. It plays in real time."""
    is_gif, fps = path.suffix.lower() == ".gif", env.metadata.get("render_fps") or 30
    stride = max(round(fps / _GIF_FPS), 1) if is_gif else 1  # browsers slow down faster GIFs
    frames: list[Image.Image] = []
    seen = 0

    def capture() -> None:
        nonlocal seen
        seen += 1
        if (seen - 1) % stride or len(frames) >= _MOST_FRAMES:
            return
        try:
            frame = Image.fromarray(np.asarray(env.render(), np.uint8))
        except Exception as error:
            raise why_rendering_failed(error) from error
        if is_gif:
            frame.thumbnail((_GIF_WIDTH, _GIF_WIDTH))
        frames.append(frame)

    yield capture
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if is_gif:
            # A GIF counts in hundredths of a second. Rounding each frame's end, not its length, keeps real time.
            ends = np.round(np.arange(len(frames) + 1) * max(100 * stride / fps, 2))
            frames[0].save(
                path, save_all=True, append_images=frames[1:], duration=(10 * np.diff(ends)).tolist(), loop=0
            )
        else:
            import imageio.v2 as imageio

            imageio.mimwrite(path, [np.asarray(frame) for frame in frames], fps=fps, macro_block_size=2)
    cut = f" (cut at the limit of {_MOST_FRAMES:,} frames)" if len(frames) == _MOST_FRAMES else ""
    print(f"Wrote {path}{cut}")
