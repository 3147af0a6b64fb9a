"""Write a saved policy as ONNX, with its normaliser and action scaling inside, and check it with onnxruntime."""

from pathlib import Path

from spinup.cli.parser import Parser
from spinup.errors import UsageError


def main(arguments: list[str]) -> int:
    parser = Parser("export", __doc__)
    parser.add_policy_options()
    parser.add_argument("--out", type=Path, default=Path("policy.onnx"), metavar="FILE", help="default: policy.onnx")
    options = parser.read(arguments)
    if options.out.suffix != ".onnx":
        raise UsageError(f"--out {options.out}: the name must end in .onnx.")
    from spinup.deploy.export import export_onnx, input_names
    from spinup.deploy.policy import load_policy
    from spinup.utils.adapters import algorithm_for

    algorithm = algorithm_for(options.run, options.actor_critic) if options.actor_critic else options.algo
    policy = load_policy(options.run, best=options.best, algorithm=algorithm)
    difference = export_onnx(policy, options.out)
    print(
        f"Wrote {options.out}: inputs {', '.join(input_names(policy))}; it matches the policy within {difference:.1e}."
    )
    return 0
