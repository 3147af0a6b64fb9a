"""Write a saved policy's episodes as a Minari dataset, for --demos."""

from spinup.cli.parser import Parser, whole_number


def main(arguments: list[str]) -> int:
    parser = Parser("record", __doc__)
    parser.add_policy_options()
    parser.add_play_options()
    parser.add_argument("--out", required=True, metavar="DATASET", help="a new id such as robot/pick-v0, or a folder")
    parser.add_argument("--episodes", "-n", type=whole_number(1), default=25, help="default: 25")
    parser.add_argument("--explore", action="store_true", help="act with exploration, as in training")
    options = parser.read(arguments)
    from spinup.deploy.episodes import print_episodes
    from spinup.deploy.policy import load_policy, make_env_for
    from spinup.deploy.recording import new_dataset_folder, record
    from spinup.seeding import side_stream
    from spinup.utils.adapters import algorithm_for

    folder = new_dataset_folder(options.out)
    algorithm = algorithm_for(options.run, options.actor_critic) if options.actor_critic else options.algo
    policy = load_policy(options.run, best=options.best, deterministic=not options.explore, algorithm=algorithm)
    with make_env_for(policy, options.env, wrappers=options.wrappers) as env, side_stream(options.seed):
        longest = options.len or policy.config.max_ep_len
        played = record(env, policy, options.out, options.episodes, seed=options.seed, max_ep_len=longest)
    print_episodes(iter(played))
    print(f"Wrote {sum(episode.length for episode in played):,} steps to {folder}")
    return 0
