import pandas as pd
import speed_tables

MEASURED = pd.DataFrame(
    [
        ("td3", 2, "spinup", 300, 1.0, 20, 510),
        ("td3", 1, "spinup", 2000, 1.0, 45, 500),
        ("td3", 1, "sb3", 800, 2.4, 3, 350),
        ("td3", 1, "products", 2200, 0.9, 1, 200),
        ("ppo-atari", 1, "spinup", 150, 1.0, 30, 1500),
    ],
    columns=["case", "cores", "contender", "steps_per_second", "spinup_is", "startup_seconds", "peak_megabytes"],
)


def test_rates_give_the_measured_ratio_and_leave_out_who_did_not_run():
    header, *rows = speed_tables.rates(MEASURED)
    assert [row[1:3] for row in rows] == [["1", "2,000"], ["1", "150"], ["2", "300"]]
    assert {title: cell for title, cell in zip(header[2:], rows[0][2:], strict=True) if cell} == {
        "spinup": "2,000",
        "SB3": "800",
        "Against SB3": "2.40x",  # the median over the turns, and not 2,000 / 800
        "Dense products alone": "2,200",
    }


def test_memory_on_images_stands_apart_from_memory_on_vectors():
    assert [row[1] for row in speed_tables.costs(MEASURED)] == ["spinup", "20 to 45", "500 to 510", "1,500 to 1,500"]
