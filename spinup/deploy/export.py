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

from spinup.algos.recurrent_ppo import RecurrentPPO
from spinup.core.policy import Policy
from spinup.envs.actions import BoxActions, DiscreteActions, MultiDiscreteActions
from spinup.envs.spec import Spec
from spinup.errors import TrainingError, UsageError, describe
from spinup.runs.files import write_atomically

_TOLERANCE = 1e-3  # as a share of half the action range


class _Graph(nn.Module):
    """The layout, the normalizer and the action scaling again, in tensors, around the algorithm's own `act`."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self._policy = policy
        self.networks = nn.ModuleList(v for v in vars(policy.algorithm).values() if isinstance(v, nn.Module))

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        """The inputs are the observation's parts; then the action mask and the memory, if the policy has them."""
        policy, algorithm = self._policy, self._policy.algorithm
        if policy.has_memory:
            *inputs, algorithm.memory = inputs
        with policy.in_eval_mode():
            result = algorithm.act(policy.features(self._normalised(self._row(inputs))), False)
        action = self._for_env(result[0] if isinstance(result, tuple) else result)
        return (action, algorithm.memory) if policy.has_memory else (action,)

    def _row(self, inputs: list[Tensor]) -> Tensor:
        spec, vectors, images = self._policy.spec, list[Tensor](), list[Tensor]()
        for (name, part), values in zip(spec.layout.parts.items(), inputs, strict=False):
            flat = values.reshape(values.shape[0], -1)
            if part.categories is None:
                (images if part.image else vectors).append(flat.float())
            else:
                ranges = [*zip(*(each.tolist() for each in part.categories), strict=True)] * spec.rows.repeats[name]
                for column, (start, count) in enumerate(ranges):
                    vectors.append((flat[:, column, None] == torch.arange(start, start + count)).float())
        return torch.cat([*vectors, *[inputs[-1].float()] * spec.masks, *images], dim=1)

    def _normalised(self, obs: Tensor) -> Tensor:
        normalizer, rows = self._policy.normalizer.for_tests, self._policy.spec.rows
        if normalizer.goal_parts:
            obs = torch.cat([obs, obs[:, normalizer.goal_parts[0]] - obs[:, normalizer.goal_parts[1]]], dim=1)
        if normalizer.pixel_scales is not None:
            obs = obs * _constant(normalizer.pixel_scales)
        if not normalizer.normalize:
            return obs
        split, clip = rows.vectors.stop, float(normalizer.clip)
        vectors = torch.cat([obs[:, :split], obs[:, rows.width :]], dim=1)
        vectors = ((vectors - _constant(normalizer.shift)) * _constant(normalizer.scale)).clamp(-clip, clip)
        return torch.cat([vectors[:, :split], obs[:, split : rows.width], vectors[:, split:]], dim=1)

    def _for_env(self, action: Tensor) -> Tensor:
        actions = self._policy.spec.actions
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
    if policy.has_memory and not isinstance(policy.algorithm, RecurrentPPO):
        raise UsageError("Of the policies with memory, only recurrent_ppo's can be exported. Use load_policy.")
    import onnxruntime

    spec, rows = policy.spec, _plausible_rows(policy, count=256)
    inputs = _as_inputs(spec, rows)
    if policy.has_memory:
        policy.reset(len(rows))
        policy.act(rows[::-1].copy(), explore=False)  # so that the memory is not all zeros
        inputs["memory"] = policy.algorithm.memory.numpy()
    with policy.in_eval_mode():
        expected = spec.actions.to_env(policy.act(rows, explore=False))
    try:
        with warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()), torch.no_grad():
            warnings.simplefilter("ignore")
            logging.getLogger("torch.onnx").setLevel(logging.ERROR)
            program = torch.onnx.export(
                _Graph(policy),
                ([torch.from_numpy(values[:3]) for values in inputs.values()],),
                input_names=list(inputs),
                output_names=["next_action" if "action" in inputs else "action", *["next_memory"] * policy.has_memory],
                dynamic_shapes=([{0: "batch"} for _ in inputs],),
                verbose=False,
            )
        assert program is not None
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # stack traces, with this machine's paths
        model = program.model_proto.SerializeToString()
        session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
        found = np.concatenate(
            [session.run(None, {k: v[some] for k, v in inputs.items()})[0] for some in (slice(1), slice(1, None))]
        )
    except Exception as error:
        raise TrainingError(
            f"The policy cannot be exported ({describe(error.__cause__ or error)}). act() must be tensor "
            "operations alone when it does not explore: no NumPy, .item() or branches on values."
        ) from error
    finally:
        policy.reset()
    difference = float(np.abs(spec.actions.from_env(found) - spec.actions.from_env(expected)).max())
    if not difference <= _TOLERANCE:
        raise TrainingError(
            f"The ONNX model differs from the policy by {difference:.3g}, so nothing was written. "
            "Is act() deterministic?"
        )
    write_atomically(path, model)
    return difference


def input_names(policy: Policy) -> list[str]:
    return [*policy.spec.layout.parts, *["mask"] * policy.spec.masks, *["memory"] * policy.has_memory]


def _plausible_rows(policy: Policy, count: int) -> np.ndarray:
    """Spread as the normaliser saw them, so that the check does not only meet its clipping."""
    spec, normalizer, rng = policy.spec, policy.normalizer, np.random.default_rng(0)
    rows, split = np.zeros((count, spec.rows.width), np.float32), spec.rows.vectors.stop
    rows[:, :split] = (normalizer.shift + rng.standard_normal((count, len(normalizer.shift))) / normalizer.scale)[
        :, :split
    ]
    for name, image in spec.images.items():
        rows[:, spec.slices[name]] = rng.integers(image.brightest + 1, size=rows[:, spec.slices[name]].shape)
    mask = np.asarray(rng.random(rows[:, spec.mask_columns].shape) < 0.7)
    mask[:, np.cumsum(spec.option_counts * spec.masks, dtype=int) - 1] = True
    frames = (spec.layout.flatten(spec.layout.unflatten(frame), (count,)) for frame in spec.rows.split(rows))
    return spec.rows.join(list(frames), mask)


def _as_inputs(spec: Spec, rows: np.ndarray) -> dict[str, np.ndarray]:
    """A stacked part has its frames on the second axis, the oldest first."""
    inputs = {}
    for name, part in spec.layout.parts.items():
        frames = [part.decode(rows[:, spec.rows.frame_columns(name, at)]) for at in range(spec.rows.repeats[name])]
        dtype = np.uint8 if part.image else np.float32 if part.categories is None else np.int64
        inputs[name] = (np.stack(frames, 1) if len(frames) > 1 else frames[0]).astype(dtype)
    return inputs | ({"mask": rows[:, spec.mask_columns] > 0} if spec.masks else {})
