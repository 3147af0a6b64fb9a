"""The manual's code runs, and its reference is complete."""

import fnmatch
import re
import runpy
import shlex
import shutil
from pathlib import Path

import fill_docs
import pandas as pd
import pytest
from helpers import EXAMPLES, cli, few_updates, slow, tiny

from spinup.algos import ALGORITHMS

DOCS = EXAMPLES.parent / "docs"
PAGES = {path.relative_to(DOCS).as_posix(): path.read_text(encoding="utf-8") for path in sorted(DOCS.rglob("*.md"))}


def blocks(page, language):
    """Those that the page itself holds, and not those copied from the source."""
    return re.findall(rf"```{language}\n(.*?)```", fill_docs.MARKED.sub("", PAGES[page]), re.DOTALL)


@pytest.fixture
def beside_the_examples(monkeypatch):
    shutil.copytree(EXAMPLES, "examples")
    shutil.copytree(EXAMPLES.parent / "benchmarks" / "tasks", "benchmarks/tasks")
    monkeypatch.syspath_prepend(".")


def run_commands(capsys, text):
    for line in re.findall(r"^python -m spinup.run (.*)", text, re.MULTILINE):
        status, output = cli(capsys, *shlex.split(line))
        assert status == 0, output


@pytest.mark.parametrize("page", PAGES)
def test_the_page_is_up_to_date(page):
    assert fill_docs.filled(PAGES[page]) == PAGES[page], "run: python tools/fill_docs.py"


@slow
@pytest.mark.usefixtures("beside_the_examples")
@pytest.mark.parametrize(
    ("example", "column", "lowest"),
    [
        ("own_env", "TestSuccessRate", 0.8),
        ("own_goal_env", "TestSuccessRate", 0.8),
        ("reinforce", "AverageTestEpRet", 475),
    ],
)
def test_the_examples_own_commands_learn(capsys, example, column, lowest):
    run_commands(capsys, (EXAMPLES / f"{example}.py").read_text())
    assert pd.read_csv(next(Path("data").rglob("progress.txt")), sep="\t")[column].iloc[-1] >= lowest


@pytest.mark.usefixtures("beside_the_examples")
def test_the_networks_example_trains(capsys):
    text = re.sub(r"--steps \d+", "--steps 1100 --steps_per_epoch 550", (EXAMPLES / "own_networks.py").read_text())
    run_commands(capsys, text)
    assert len([*Path("data").rglob("best_policy.safetensors")]) == 2


@slow
@pytest.mark.usefixtures("beside_the_examples")
@pytest.mark.parametrize("page", [page for page in PAGES if page.startswith("guides") and blocks(page, "sh")])
def test_a_guides_commands_run(capsys, page):
    run_commands(capsys, "".join(blocks(page, "sh")))
    assert [*Path("data").rglob("policy.safetensors")]


@slow
@pytest.mark.usefixtures("beside_the_examples")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") and page not in ("index.md", "experiments.md")]
)
def test_a_pages_python_runs(page, capsys):
    for index, block in enumerate(blocks(page, "python")):
        Path(f"block{index}.py").write_text(block)
        runpy.run_path(f"block{index}.py", run_name="__main__")
    assert re.search(r"Finished at|Saved at|\(256, 3\)", capsys.readouterr().out)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_reference_has_every_column_and_file_of_a_run(name):
    history = tiny(name, "Line-v0" if name != "dqn" else None, output_dir="run", **few_updates(name)).learn()
    columns = {re.sub("^(Average|Std|Max|Min)", "", column) for column in history}
    assert columns <= set(re.findall(r"`(\w+)`", PAGES["reference/log.md"]))
    patterns = re.findall(r"^\| `(.*?)`", PAGES["reference/run-folder.md"], re.MULTILINE)
    files = [file.relative_to("run").as_posix() for file in Path("run").rglob("*") if file.is_file()]
    assert [file for file in files if not any(fnmatch.fnmatch(file, pattern) for pattern in patterns)] == []
