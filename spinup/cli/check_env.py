"""usage: python -m spinup.run check_env ENV [--wrappers [FILE.py:Class]] [--env_kwargs:KEY VALUE ...]

Says whether an environment is fit to train on, and with what. ENV is a Gymnasium id, module:Id-v0 or file.py:function.
It takes 3,000 random steps, so do not point it at a real robot. Exits 1 if it finds an error.
"""

from spinup.cli.flags import parse_flags
from spinup.errors import EXIT_FAILED, UsageError
from spinup.naming import nest


def main(arguments: list[str]) -> int:
    if "-h" in arguments or "--help" in arguments:
        print(__doc__)
        return 0
    arguments = arguments[1:] if arguments[:1] == ["--env"] else arguments
    axes = parse_flags(arguments[1:])
    if (
        not arguments
        or arguments[0].startswith("-")
        or any(not (a.key.startswith("env_kwargs:") or a.key == "wrappers") or a.values[1:] for a in axes)
    ):
        raise UsageError("Write check_env ENV, and then only --wrappers and --env_kwargs:KEY VALUE.")
    from spinup.envs.examine import examine
    from spinup.envs.source import EnvSource
    from spinup.settings import listed

    flags = nest({axis.key: axis.values[0] for axis in axes})
    source = EnvSource(arguments[0], flags.get("env_kwargs"), listed(flags.get("wrappers")))
    with source.make() as env:
        failed = set()
        for finding in examine(source, env):
            print(f"{finding.level:<9}{finding.topic + ':':<12}{finding.text}", flush=True)
            failed |= {finding.topic} if finding.level == "error" else set()
            is_mirror_wrong = finding.topic == "symmetry" and (finding.level == "error" or "wrong" in finding.text)
        if not failed & {"spaces", "API"}:
            from spinup.config.checks import wrappers_for
            from spinup.config.methods import methods_for
            from spinup.envs.actions import actions_for

            methods, wrappers = methods_for(actions_for(env.action_space).kind), wrappers_for(env)
            unfit = {"her", "ger", "moved"} if "goals" in failed else set()
            wrappers = [name for name in wrappers if name not in unfit and not (name == "ker" and is_mirror_wrong)]
            print(f"\nAlgorithms: {', '.join(methods)}")
            print(
                f"Replay wrappers: {', '.join(wrappers)}"
                + ("" if {"sac", "dqn"} & {*methods} else " (for a method of your own)")
            )
    return EXIT_FAILED if failed else 0
