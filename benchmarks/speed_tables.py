"""The tables of docs/measurements.md, from the file that `speed.py --csv` writes. `publish.py` puts them there."""

import pandas as pd
from tables import Table

CASES = {
    "sac": "SAC, 2x256, batch 256",
    "td3": "TD3, the same",
    "ppo": "PPO, 2x64, 10 passes of 64",
    "trpo": "TRPO, sb3-contrib's defaults",
    "sac+her": "SAC+HER, FetchPush-v4",
    "dqn": "DQN, 2x64, CartPole-v1",
    "dqn-atari": "DQN, Nature CNN, ALE/Pong-v5",
    "ppo-atari": "PPO, Nature CNN, ALE/Pong-v5",
}
LIBRARIES = {"spinup": "spinup", "eager": "Without a compiler", "sb3": "SB3", "sbx": "SBX"}


def rates(measured: pd.DataFrame) -> Table:
    columns = [(title, name, "steps_per_second", "{:,.0f}") for name, title in LIBRARIES.items()]
    columns += [(f"Against {LIBRARIES[name]}", name, "spinup_is", "{:.2f}x") for name in ("sb3", "sbx")]
    columns.append(("Dense products alone", "products", "steps_per_second", "{:,.0f}"))
    table = [["Case", "Cores", *(title for title, *_ in columns)]]
    for (case, cores), rows in measured.sort_values("cores", kind="stable").groupby(["case", "cores"], sort=False):
        ran = rows.set_index("contender")
        cells = [form.format(ran.at[name, figure]) if name in ran.index else "" for _, name, figure, form in columns]
        table.append([CASES[case], str(cores), *cells])
    return table


def costs(measured: pd.DataFrame) -> Table:
    """Each library's lowest and highest figure over the cases."""
    on_pong = measured["case"].str.endswith("-atari")
    parts = {
        "Start-up with compiling, s": (measured, "startup_seconds"),
        "Peak memory on vectors, MB": (measured[~on_pong], "peak_megabytes"),
        "Peak memory on Pong, MB": (measured[on_pong], "peak_megabytes"),
    }
    table = [["", *LIBRARIES.values()]]
    for title, (rows, figure) in parts.items():
        each = [rows.loc[rows["contender"] == name, figure] for name in LIBRARIES]
        table.append([title, *(f"{values.min():,} to {values.max():,}" if len(values) else "" for values in each)])
    return table
