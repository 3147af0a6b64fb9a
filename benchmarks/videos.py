"""A small GIF of each shipped policy, into graphs/videos.

python benchmarks/videos.py

Nothing is picked: each is the first five seconds of the episode with seed 0.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageSequence
from publish import GRAPHS

from spinup.envs.source import EnvSource
from spinup.naming import slug
from spinup.runs.pretrained import PREFIX, pretrained_tasks

SECONDS, WIDTH, COLOURS = 5, 200, 48  # about half a megabyte


def shrink(source: Path, target: Path) -> None:
    with Image.open(source) as video:
        frames = [frame.convert("RGB") for frame in ImageSequence.Iterator(video)]
    for frame in frames:
        frame.thumbnail((WIDTH, WIDTH))
    palette = frames[len(frames) // 2].quantize(COLOURS, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    target.parent.mkdir(parents=True, exist_ok=True)
    first.save(target, save_all=True, append_images=rest, duration=[frame.info["duration"] for frame in frames], loop=0)


def main() -> None:
    for task in pretrained_tasks():
        with tempfile.TemporaryDirectory() as folder:
            whole, small = Path(folder, "whole.gif"), GRAPHS / "videos" / f"{slug(task)}.gif"
            steps = SECONDS * EnvSource(task).make().metadata["render_fps"]
            words = ["test_policy", PREFIX + task, "-d", "--len", str(steps), "--video", str(whole)]
            subprocess.run([sys.executable, "-m", "spinup.run", *words], check=True, stdout=subprocess.DEVNULL)
            shrink(whole, small)
        print(f"Wrote {small}")


if __name__ == "__main__":
    main()
