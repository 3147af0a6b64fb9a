"""A small GIF of each shipped policy, into graphs/videos.

python benchmarks/videos.py [--data_dir data]

Nothing is picked: each is the first five seconds of the episode with seed 0. With --data_dir, it films the first
seed's run folders there instead, for the methods in SHOWN.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from finished import Results
from PIL import Image, ImageSequence
from publish import GRAPHS

from spinup.deploy.policy import load_policy, make_env_for
from spinup.naming import slug
from spinup.runs.pretrained import PREFIX, pretrained_tasks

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


def runs_in(data_dir: Path) -> dict[str, str]:
    """The run folder to film for each task that has one."""
    folders = {}
    for name, method in SHOWN.items():
        results = Results(name, data_dir)
        shown = (entry.job for entry in results.finished if entry.seed == results.suite.seeds[0])
        folders |= {job.env: job.folder for job in shown if job.method == method}
    return {task: folder for task, folder in folders.items() if Path(folder, "policy.safetensors").exists()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data_dir", type=Path)
    data_dir = parser.parse_args().data_dir
    policies = runs_in(data_dir) if data_dir else {task: PREFIX + task for task in pretrained_tasks()}
    if not policies:
        raise SystemExit(f"{data_dir} has no finished run of these suites: {', '.join(SHOWN)}. Sweep one first.")
    for task, policy in policies.items():
        with tempfile.TemporaryDirectory() as folder:
            whole, small = Path(folder, "whole.gif"), GRAPHS / "videos" / f"{slug(task)}.gif"
            steps = SECONDS * make_env_for(load_policy(policy)).metadata["render_fps"]
            words = ["test_policy", policy, "-d", "--len", str(steps), "--video", str(whole)]
            subprocess.run([sys.executable, "-m", "spinup.run", *words], check=True, stdout=subprocess.DEVNULL)
            shrink(whole, small)
        print(f"Wrote {small}")


if __name__ == "__main__":
    main()
