"""Our way to say what other libraries call by another name."""

import re
from collections.abc import Collection

# Each name is answered with the first of our ways whose settings the method has.
_RATES = ("--lr", "--pi_lr and --q_lr", "--pi_lr and --vf_lr", "--vf_lr, and --delta for the size of the policy's step")
_OUR_WAYS = {
    "learning_rate": _RATES,
    "lr": _RATES,
    "total_timesteps": ("--steps",),
    "buffer_size": ("--replay_size",),
    "tau": ("--target_every, since TD7 copies its targets", "--polyak, which is 1 - tau"),
    "learning_starts": ("--start_steps for random actions, and --update_after",),
    "train_freq": ("--update_every",),
    "gradient_steps": ("--updates_per_step",),
    "n_steps": ("--replay nstep", "--steps_per_epoch, which counts all environments together"),
    "n_envs": ("--num_envs",),
    "n_epochs": ("--train_pi_iters and --train_v_iters",),
    "batch_size": ("--minibatch_size",),
    "gae_lambda": ("--lam",),
    "clip_range": ("--clip_ratio",),
    "ent_coef": ("--alpha", "--entropy_coef"),
    "net_arch": ("--hidden_sizes [64,64]",),
}


def our_way_to_say(name: str, settings: Collection[str]) -> str:
    """A sentence to append to a message, or nothing."""
    ways = (way for way in _OUR_WAYS.get(name, ()) if set(re.findall(r"--(\w+)", way)) <= set(settings))
    return next((f" Here it is {way}." for way in ways), "")
