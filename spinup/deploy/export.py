"""A policy as ONNX: raw observations in, environment actions out."""

import contextlib
import importlib.util
import io
import logging
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from spinup.core.algorithm import Algorithm
from spinup.core.policy import Policy
from spinup.envs.actions import BoxActions, DiscreteActions, MultiDiscreteActions
from spinup.errors import TrainingError, UsageError, describe
from spinup.runs.files import write_atomically

_TOLERANCE = 1e-3  # as a share of half the action range


class _Graph(nn.Module):
    """The layout, the normalizer and the action scaling again, in tensors, around the algorithm's own `act`."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self._policy = policy
        self.networks = nn.ModuleList(v for v in vars(policy.algorithm).values() if isinstance(v, nn.Module))

    def forward(self, inputs: list[Tensor]) -> Tensor:
        spec, normalizer = self._policy.spec, self._policy.normalizer
        pieces = []
        for part, values in zip(spec.layout.parts.values(), inputs, strict=True):
            flat = values.reshape(values.shape[0], -1)
            if part.categories is None:
                pieces.append(flat)
            else:
                for column, (start, count) in enumerate(zip(*(a.tolist() for a in part.categories), strict=True)):
                    pieces.append((flat[:, column, None] == torch.arange(start, start + count)).float())
        obs = torch.cat(pieces, dim=1)
        if normalizer.goal_parts:
            obs = torch.cat([obs, obs[:, normalizer.goal_parts[0]] - obs[:, normalizer.goal_parts[1]]], dim=1)
        if normalizer.normalize:
            obs = ((obs - _constant(normalizer.shift)) * _constant(normalizer.scale)).clamp(
                -float(normalizer.clip), float(normalizer.clip)
            )
        with self._policy.in_eval_mode():
            result = self._policy.algorithm.act(obs, False)
        action, actions = result[0] if isinstance(result, tuple) else result, spec.actions
        if isinstance(actions, DiscreteActions):
            return action.long() + actions.start
        if isinstance(actions, MultiDiscreteActions):
            return (action.long() + torch.tensor(actions.starts.tolist())).reshape(-1, *actions.space.shape)
        assert isinstance(actions, BoxActions)
        scaled = _constant(actions.centre) + _constant(actions.half_range) * action
        low, high = actions.float32_bounds()
        return torch.minimum(torch.maximum(scaled, _constant(low)), _constant(high)).reshape(-1, *actions.space.shape)


def _constant(values: np.ndarray) -> Tensor:
    return torch.tensor(values.tolist(), dtype=torch.float32)


def export_onnx(policy: Policy, path: Path) -> float:
    """Write the file only if onnxruntime agrees with the policy. Returns the largest difference."""
    if missing := [name for name in ("onnx", "onnxscript", "onnxruntime") if importlib.util.find_spec(name) is None]:
        raise UsageError(f"export needs the onnx extra: pip install {' '.join(missing)}")
    if policy.hook("reset_memory").func is not Algorithm.reset_memory:
        raise UsageError("A policy with memory cannot be exported: an ONNX file keeps no state. Use load_policy.")
    import onnxruntime

    inputs, spec = _plausible_inputs(policy, rows=256), policy.spec
    try:
        with warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()), torch.no_grad():
            warnings.simplefilter("ignore")
            logging.getLogger("torch.onnx").setLevel(logging.ERROR)
            program = torch.onnx.export(
                _Graph(policy),
                ([torch.from_numpy(values[:3]) for values in inputs.values()],),
                input_names=list(inputs),
                output_names=["action" if "action" not in inputs else "next_action"],
                dynamic_shapes=([{0: "batch"} for _ in inputs],),
                verbose=False,
            )
        assert program is not None
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # stack traces, with this machine's paths
        model = program.model_proto.SerializeToString()
        session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
        found = np.concatenate(
            [session.run(None, {k: v[rows] for k, v in inputs.items()})[0] for rows in (slice(1), slice(1, None))]
        )
    except Exception as error:
        raise TrainingError(
            f"The policy cannot be exported ({describe(error.__cause__ or error)}). act() must be tensor "
            "operations alone when it does not explore: no NumPy, .item() or branches on values."
        ) from error
    expected = policy(spec.layout.nest(inputs), deterministic=True)
    difference = float(np.abs(spec.actions.from_env(found) - spec.actions.from_env(expected)).max())
    if not difference <= _TOLERANCE:
        raise TrainingError(
            f"The ONNX model differs from the policy by {difference:.3g}, so nothing was written. "
            "Is act() deterministic?"
        )
    write_atomically(path, model)
    return difference


def _plausible_inputs(policy: Policy, rows: int) -> dict[str, np.ndarray]:
    """Spread as the normaliser saw them, so that the check does not only meet its clipping."""
    layout, normalizer = policy.spec.layout, policy.normalizer
    flat = normalizer.shift + np.random.default_rng(0).standard_normal((rows, len(normalizer.shift))) / normalizer.scale
    return {
        name: part.decode(flat[:, part.columns]).astype(np.float32 if part.categories is None else np.int64)
        for name, part in layout.parts.items()
    }
