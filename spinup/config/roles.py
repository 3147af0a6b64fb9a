"""The settings that leave learning as it is, and so may change when a run continues.

Every other setting is fixed once a run starts. They stand apart so that reading logs need not import PyTorch.
"""

from typing import Literal

from spinup.settings import Count, Episodes, Fraction, Names, Positive, Settings, setting


class Stopping(Settings):
    steps: Count = setting(1_000_000, "environment steps to train for, summed over all environments")
    epochs: Count | None = setting(None, "the length of the run in epochs, instead of steps")
    max_time: Positive | None = setting(None, "save and stop after this many seconds")
    stop_at_return: float | None = setting(None, "finish once the mean test return reaches this")
    stop_at_success: Fraction | None = setting(None, "finish once the test success rate reaches this")
    stop_window: int | None = setting(
        None,
        "latest test episodes that stop_at_return and stop_at_success average; by default one evaluation",
        ge=1,
        le=100_000,
    )


class Watching(Settings):
    num_test_episodes: Episodes = setting(10, "episodes in an evaluation; 0 turns evaluation off")
    test_every: Count | None = setting(None, "steps between evaluations, which happen at an epoch's end")
    exp_name: str | None = setting(None, "by default made from the algorithm, environment and learning flags")
    data_dir: str = setting("data", "runs go to DATA_DIR/NAME/NAME_sSEED")
    output_dir: str | None = setting(None, "put the run in exactly this folder instead")
    datestamp: bool = setting(False, "put the date in the folder's name, so every start is a new run")
    save_freq: Count | None = setting(None, "also checkpoint every this many epochs")
    save_every: Positive = setting(180.0, "seconds between checkpoints")
    overwrite: bool = setting(False, "replace the run in the folder, instead of continuing it")
    compile: Literal["auto", "on", "off"] = setting(
        "auto", "on, off, or auto: compile the updates if the run is long enough to repay it"
    )
    device: str = setting("cpu", "cpu, cuda or cuda:N")
    threads: int = setting(1, "PyTorch's threads", ge=1, le=1024)
    env_workers: int = setting(
        0, "processes that share the stepping of the environments; 0 steps them here", ge=0, le=1024
    )
    tensorboard: bool = setting(False, "also log to TensorBoard")
    track: Literal["mlflow", "wandb"] | None = setting(None, "also send the run to this tracker: mlflow or wandb")
    log_info: Names = setting((), "log the means of these numbers of the environment's info, as [key,key]")
    quiet: bool = setting(False, "print nothing but warnings")


STOPPING, WATCHING = tuple(Stopping.model_fields), tuple(Watching.model_fields)


def is_learning(name: str) -> bool:
    return name not in STOPPING and name not in WATCHING
