"""Image observations, from the space to the exported policy."""

import gymnasium as gym
import numpy as np
import pytest
import torch
import toys
from gymnasium import spaces
from helpers import (
    ON_POLICY,
    ReplayRecorder,
    assert_same_weights,
    check_resumes_exactly,
    cli,
    needs_compiler,
    slow,
    tiny,
)
from torch import nn

import spinup
from spinup.algos import ALGORITHMS
from spinup.config import checks
from spinup.deploy.export import export_onnx
from spinup.nets import CNN, Encoder


def env_for(name):
    return "Spot-v0" if "bounded" in ALGORITHMS[name].action_kinds else "SpotChoice-v0"


def image_spec(shape, high=255, **options):
    return spinup.Spec(spaces.Box(0, high, shape, np.uint8), toys.box(1), **options)


def seen_by_cnn(spec, *images):
    seen = []
    probe = nn.Flatten()
    encoder = Encoder(spec, lambda shape: probe)
    probe.register_forward_pre_hook(lambda module, inputs: seen.append(inputs[0]))
    encoder(torch.from_numpy(spec.rows.join([spec.layout.flatten(image) for image in images]))[None])
    return seen[0][0].numpy()


@pytest.mark.parametrize(
    ("shape", "to_channels_first"),
    [
        ((3, 5, 7), lambda x: x),
        ((5, 7, 3), lambda x: x.transpose(2, 0, 1)),
        ((5, 7), lambda x: x[None]),
        ((4, 4, 6), lambda x: x.transpose(2, 0, 1)),
    ],
)
def test_the_cnn_gets_frames_and_channels_first_whatever_the_space(shape, to_channels_first):
    images = np.random.default_rng(0).integers(256, size=(2, *shape), dtype=np.uint8)
    expected = np.concatenate([to_channels_first(image) for image in images])
    assert np.array_equal(seen_by_cnn(image_spec(shape, frame_stack=2), *images), expected)


@pytest.mark.parametrize(
    ("shape", "features"), [((4, 84, 84), 3136), ((3, 32, 32), 1568), ((4, 10, 10), 1024), ((1, 2, 40), 608)]
)
def test_the_cnn_suits_the_size(shape, features):
    assert CNN(shape)(torch.zeros(2, *shape)).shape == (2, features)


def test_a_large_image_gets_more_layers_and_not_more_features():
    assert CNN((3, 480, 640))(torch.zeros(1, 3, 480, 640)).numel() < 16_384


class Seeing(ReplayRecorder):
    observation_kinds = ("vector", "image")


def test_pixels_are_scaled_and_only_vectors_are_standardised():
    algorithm = tiny(Seeing, "SpotGoal-v0", normalize_obs=True, goal_offset=True, replay="her")
    algorithm.learn()
    obs, slices = algorithm.seen("obs"), algorithm.spec.slices
    assert obs[:, slices["camera"]].unique().tolist() == [0, 1]
    assert obs[:, slices["achieved_goal"]].std() == pytest.approx(1, abs=0.3)
    assert slices["goal_offset"].stop == obs.shape[1]


def test_a_class_that_does_not_mention_images_is_told_what_to_add():
    with pytest.raises(spinup.UsageError, match=r"Encoder.*observation_kinds"):
        tiny(ReplayRecorder, "Spot-v0")


def test_pixels_from_0_to_1_in_a_uint8_space_are_caught():
    def make():
        env = toys.Spot()
        return gym.wrappers.TransformObservation(env, lambda image: image / 256, env.observation_space)

    with pytest.raises(spinup.TrainingError, match="whole numbers from 0 to 255"):
        tiny("ppo", make).learn()


@pytest.mark.parametrize("name", ALGORITHMS)
def test_every_method_trains_its_cnn_and_loads(name):
    algorithm = tiny(name, env_for(name), frame_stack=2, steps=100, output_dir="run")
    convs = [m for net in vars(algorithm).values() if isinstance(net, nn.Module) for m in net.modules()]
    convs = [m for m in convs if isinstance(m, nn.Conv2d) and m.weight.requires_grad]
    before = [conv.weight.clone() for conv in convs]
    algorithm.learn()
    assert convs and not any(torch.equal(conv.weight, old) for conv, old in zip(convs, before, strict=True))
    obs = gym.make(env_for(name)).reset(seed=0)[0]
    loaded, trained = spinup.load_policy("run"), algorithm._spinup.policy
    trained.reset()
    assert np.array_equal(loaded(obs), trained(obs))


@slow
@pytest.mark.parametrize("name", ["sac", "td3", "dqn", "ppo"])
def test_an_action_is_learned_from_pixels(name):
    settings = {"steps": 3000, "steps_per_epoch": 128, "pi_lr": 3e-3} if name in ON_POLICY else {"steps": 900}
    settings |= (
        {}
        if name in ON_POLICY
        else {"hidden_sizes": (64, 64), "batch_size": 32, "replay": "uniform", "start_steps": 200}
    )
    settings |= {"lr": 3e-3, "updates_per_step": 1} if name == "dqn" else {}
    history = tiny(name, env_for(name), gamma=0.0, test_every=10**6, num_test_episodes=10, **settings).learn()
    assert history["AverageTestEpRet"].iloc[-1] > (6.3 if name == "dqn" else -1.0)  # without eyes: 3.5 and -2.1


def test_the_shared_cnn_follows_the_critics_loss_alone():
    """Against the same loss, differentiated straight through the CNN."""
    sac = tiny(
        "sac",
        "Spot-v0",
        replay="uniform",
        start_steps=0,
        steps=20,
        update_after=20,
        update_every=20,
        updates_per_step=0.05,
    )
    found, images = {}, []
    sac.shared_cnn.register_forward_pre_hook(
        lambda net, inputs: images.append(inputs[0]) if torch.is_grad_enabled() else None
    )
    sac.cnn_optimizer._apply = lambda grads: found.update(ours=grads)

    def update_critics(batch):
        params = [*sac.shared_cnn.parameters()]
        found["straight"] = torch.autograd.grad(sac.critics(sac.shared_cnn(images[0]), batch.action).sum(), params)
        sac.critic_optimizer.step(sac.critics(batch.obs, batch.action).sum())
        return {}

    sac.update_critics = update_critics
    sac.learn()
    assert found["ours"][0].abs().max() > 0
    torch.testing.assert_close(found["ours"], list(found["straight"]))


@needs_compiler
def test_the_shared_cnn_learns_the_same_when_compiled():
    runs = [
        tiny("ddpg", "Spot-v0", steps=40, hidden_sizes=(8,), compile=mode, output_dir=mode) for mode in ("on", "off")
    ]
    for run in runs:
        run.learn()
    assert_same_weights(*runs, tolerance=1e-3)


def test_the_cnn_can_be_replaced():
    class Pooled(spinup.SAC):
        def make_cnn(self, shape):
            return nn.Sequential(nn.Conv2d(shape[0], 5, 1), nn.BatchNorm2d(5), nn.AdaptiveAvgPool2d(1), nn.Flatten())

    tiny(Pooled, "Spot-v0", output_dir="run").learn()
    assert spinup.load_policy("run", algorithm=Pooled).algorithm.shared_cnn.cnns[0][1].in_features == 5


@pytest.mark.parametrize(
    ("name", "env", "settings"),
    [
        ("sac", "SpotGoal-v0", {"replay": "her+shift+nstep", "replay_size": 60, "num_envs": 2}),
        ("dqn", "SpotChoice-v0", {"replay": "per", "replay_size": 40}),
        ("ppo", "Spot-v0", {}),
    ],
)
def test_stacked_images_resume_exactly(interrupt_at, name, env, settings):
    check_resumes_exactly(interrupt_at, name, env, frame_stack=3, **settings)


@slow
@pytest.mark.parametrize(("name", "env"), [("sac", "SpotGoal-v0"), ("dqn", "SpotChoice-v0")])
def test_the_exported_policy_takes_stacks_of_bytes(name, env, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    tiny(name, env, frame_stack=2, output_dir="run").learn()
    assert export_onnx(spinup.load_policy("run"), tmp_path / "a.onnx") < 1e-4
    image = onnxruntime.InferenceSession(tmp_path / "a.onnx").get_inputs()[-1]
    assert (image.type, image.shape[1:]) == ("tensor(uint8)", [2, 12, 12, 3])


def test_the_memory_check_counts_each_frame_once(monkeypatch):
    def make():
        return type("Big", (toys.Sign,), {"observation_space": spaces.Box(0, 255, (84, 84), np.uint8)})()

    monkeypatch.setattr(checks, "usable_memory", lambda: 7e9)
    with pytest.raises(spinup.UsageError, match=r"--replay_size 1,000,000 needs about 7.1 GB"):
        tiny("dqn", make, frame_stack=4, replay_size=10**6)


def test_atari_is_prepared_and_its_scores_are_unclipped(capsys):
    pytest.importorskip("ale_py")

    class Watching(spinup.DQN):
        def update(self, batch):
            self.rewards = {*getattr(self, "rewards", ()), *batch.reward.tolist()}
            return {}

    settings = {"steps": 700, "steps_per_epoch": 700, "num_test_episodes": 0, "replay": "uniform", "start_steps": 690}
    algorithm = tiny(Watching, "ALE/SpaceInvaders-v5", max_ep_len=300, output_dir="run", **settings)
    assert algorithm.learn()["MaxEpRet"].iloc[-1] >= 25  # each alien pays 5 to 30
    assert algorithm.rewards == {0, 1}
    assert algorithm._spinup.plan.spec.images["observation"][:4] == (4, 1, 84, 84)


def test_check_env_describes_images(capsys):
    status, output = cli(capsys, "check_env", "toys:Spot-v0")
    assert status == 0
    assert "12 high, 12 wide, with 3 channels" in output and "shift" in output


def test_many_images_without_gradients_give_the_same_features():
    spec = image_spec((84, 84), frame_stack=4)
    encoder, obs = Encoder(spec), torch.rand(2, 45, spec.obs_dim)
    for changed in torch.zeros(1), torch.zeros(1), obs, encoder.cnns[0][0].bias.data:
        changed += 0.1
        whole = encoder(obs)
        with torch.no_grad():
            torch.testing.assert_close(encoder(obs), whole)


def test_a_grid_of_booleans_is_read_as_an_image_on_request():
    def make():
        space = spaces.Box(0, 1, (24, 24, 3), bool)
        return gym.wrappers.TransformObservation(toys.Spot(), lambda image: image.repeat(2, 0).repeat(2, 1) > 0, space)

    with pytest.raises(spinup.UsageError, match="--preprocess grid"):
        tiny(Seeing, make)
    algorithm = tiny(Seeing, make, preprocess="grid", steps=50)
    algorithm.learn()
    assert algorithm.seen("obs").unique().tolist() == [0, 1]
