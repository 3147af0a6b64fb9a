"""Play a saved policy: in a window, as a video, or just for its scores."""

import argparse
import contextlib
from pathlib import Path
from typing import Any

from spinup.cli.parser import Parser, whole_number
from spinup.deploy.screen import has_screen
from spinup.errors import UsageError


def main(arguments: list[str]) -> int:
    parser = Parser("test_policy", __doc__)
    parser.add_policy_options()
    parser.add_argument("--episodes", "-n", type=whole_number(1), help="default: 100, or 1 with --video")
    parser.add_argument("--norender", "-nr", action="store_true", help="open no window")
    parser.add_argument("--deterministic", "-d", action="store_true", help="act without exploration")
    parser.add_argument("--video", type=Path, metavar="FILE", help="record a .gif or .mp4")
    parser.add_argument("--itr", "-i", type=int, default=-1, help=argparse.SUPPRESS)
    parser.add_play_options()
    options = parser.read(arguments)
    if options.itr != -1:
        raise UsageError("--itr: a run keeps its latest policy and its best (--best), not one for each epoch.")
    _play(options)
    return 0


def _play(options: argparse.Namespace) -> None:
    from spinup.deploy import video
    from spinup.deploy.episodes import play, print_episodes
    from spinup.deploy.policy import load_policy, make_env_for
    from spinup.seeding import side_stream
    from spinup.utils.adapters import algorithm_for

    if options.video:
        video.check_video_path(options.video)
    algorithm = algorithm_for(options.run, options.actor_critic) if options.actor_critic else options.algo
    policy = load_policy(options.run, best=options.best, deterministic=options.deterministic, algorithm=algorithm)
    mode = "rgb_array" if options.video else "human" if has_screen() and not options.norender else None
    if options.video:
        video.choose_headless_renderer()
    elif not mode and not options.norender:
        print("There is no screen, so nothing is drawn; --video out.gif records without one.")
    with contextlib.ExitStack() as stack:
        env = make_env_for(policy, options.env, mode, options.wrappers)
        stack.callback(video.drop_renderer, env)
        stack.enter_context(env)
        watch: Any = stack.enter_context(video.recording(env, options.video)) if options.video else lambda: None
        stack.enter_context(side_stream(options.seed))
        episodes = options.episodes or (1 if options.video else 100)
        print_episodes(play(env, policy, episodes, options.len or policy.config.max_ep_len, options.seed, watch))
