"""The check_env command."""

import pytest
from helpers import (
    cli,
)  # fmt: skip


@pytest.mark.parametrize(
    ("words", "status", "expected"),
    [
        ("CartPole-v1", 0, ["ok       seeding", "500 steps", "Algorithms: vpg, trpo, ppo\n"]),
        (
            "FetchReach-v4",
            0,
            [
                "ok       goals",
                "ok       symmetry",
                "Replay wrappers: her, ker, ger, relocate, moved, ere, nstep, per, lap",
            ],
        ),
        (
            "Unseeded-v0",
            0,
            ["warning  actions", "warning  seeding", "warning  time limit", "Algorithms: vpg, trpo, ppo\n"],
        ),
        ("WrongReward-v0", 1, ["error    goals", "Replay wrappers: ere, nstep, per"]),
        ("Faulty-v0 --env_kwargs:fault old", 1, ["error    API", "Port it to Gymnasium"]),
    ],
)
def test_check_env(capsys, words, status, expected):
    found, output = cli(capsys, "check_env", *words.split())
    assert found == status, output
    assert [text for text in expected if text not in output] == []
