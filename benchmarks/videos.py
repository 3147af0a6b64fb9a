"""A small GIF for each benchmark task, into graphs/videos. It needs the run folders that the sweeps left in DATA_DIR.

python benchmarks/videos.py [--data_dir data]

Nothing is picked: each is the first five seconds of the first seed's first episode, by the method in SHOWN.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageSequence
from publish import GRAPHS, Results

from spinup.envs.source import EnvSource
from spinup.naming import slug

SHOWN = {"on-policy": "PPO", "reach": "SAC+HER", "fetch": "SAC+HER+KER+GER"}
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
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data_dir", type=Path, default=Path("data"))
    data_dir = parser.parse_args().data_dir
    for name, method in SHOWN.items():
        results = Results(name, data_dir)
        for entry in results.finished:
            job = entry.job
            if (job.method, entry.seed) != (method, results.suite.seeds[0]):
                continue
            if not Path(job.folder, "policy.safetensors").exists():
                print(f"Left {job.env} as it is: there is no run in {job.folder}.")
                continue
            with tempfile.TemporaryDirectory() as folder:
                whole, small = Path(folder, "whole.gif"), GRAPHS / "videos" / f"{slug(job.env)}.gif"
                steps = SECONDS * EnvSource(job.env).make().metadata["render_fps"]
                words = ["test_policy", job.folder, "-d", "--len", str(steps), "--video", str(whole)]
                subprocess.run([sys.executable, "-m", "spinup.run", *words], check=True, stdout=subprocess.DEVNULL)
                shrink(whole, small)
            print(f"Wrote {small}")


if __name__ == "__main__":
    main()
