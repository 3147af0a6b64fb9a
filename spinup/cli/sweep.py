"""Run a TOML suite of methods, environments and seeds, then write its figures. Run again, it does what is left."""

import argparse
import re
import warnings
from pathlib import Path

from spinup.cli.parser import Parser, whole_number
from spinup.errors import UsageError


def _shard(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d{1,9})/([1-9]\d{0,8})", text)) or int(found[1]) > int(found[2]):
        raise argparse.ArgumentTypeError(f"{text[:40]!r} should be I/N, with I from 0 to N-1, or from 1 to N")
    return int(found[1]) % int(found[2]), int(found[2])


def read_options(arguments: list[str]) -> argparse.Namespace:
    parser = Parser("sweep", __doc__)
    parser.add_argument("suite", type=Path, help="a .toml file")
    parser.add_argument("--dry_run", action="store_true", help="list the runs and their states, and do nothing")
    parser.add_argument("--report_only", action="store_true", help="train nothing; draw the results that there are")
    parser.add_argument("--workers", type=whole_number(1, 1024), help="runs at a time; default: one for each core")
    parser.add_argument("--shard", type=_shard, metavar="I/N", help="run every Nth run, and write no report")
    parser.add_argument("--videos", action="store_true", help="record a GIF for each method and environment")
    parser.add_argument("--keep_replay", action="store_true", help="so that finished runs can be extended")
    parser.add_argument("--results_dir", type=Path, help="default: DATA_DIR/SUITE/results")
    parser.add_executor_options("SUITE")
    options = parser.read(arguments)
    if options.scheduler and options.workers:
        raise UsageError("--workers is for this machine; with --scheduler, start more Dask workers instead.")
    if options.shard and (options.videos or options.report_only):
        raise UsageError("A shard writes no report or videos. Run the sweep once more without --shard for them.")
    return options


def main(arguments: list[str]) -> int:
    options = read_options(arguments)
    from spinup.analysis.results import Result
    from spinup.experiments.executor import conclude, execute
    from spinup.experiments.shelf import home_of, set_aside
    from spinup.experiments.suite import cells_of, read_suite
    from spinup.experiments.sweep import plan, record_videos, write_figures

    suite = read_suite(options.suite)
    home = home_of(options.suite, options.data_dir, claim=False)
    cells = cells_of(suite, options.suite, options.allow_code)
    with warnings.catch_warnings():
        warnings.simplefilter("once")
        entries = plan(cells, suite.seeds, home, options.results_dir or home / "results", options.keep_replay)
    if options.shard:
        entries = entries[options.shard[0] :: options.shard[1]]
    states = [entry.state() for entry in entries]
    for entry, state in zip(entries, states, strict=True):
        if options.dry_run or state == "failed":
            print(
                f"{state:<9}{entry.job.method} on {entry.job.env}, seed {entry.seed}: {entry.error or entry.job.folder}"
            )
    due = {
        entry.job.folder: entry
        for entry, state in zip(entries, states, strict=True)
        if state not in ("finished", "failed")
    }
    print(f"{len(entries)} runs: {states.count('finished')} finished, {len(due)} to do.", flush=True)
    if options.dry_run:
        return conclude([entry.error for entry in entries if entry.error], 0)

    jobs = [] if options.report_only else [entry.job for entry in due.values()]
    if jobs:
        home_of(options.suite, options.data_dir, claim=True)
    for stale in (due[job.folder].result_path for job in jobs if due[job.folder].result_path.exists()):
        print(f"{stale.name} is out of date, and moves to {set_aside([stale])}")
    for job, ending in execute(jobs, options.workers, options.scheduler, options.max_time):
        due[job.folder].error = ending.error
        if ending.result:
            Result(**ending.result).write(due[job.folder].result_path)
    failed = [f"{e.job.method} on {e.job.env}, seed {e.seed}: {e.error}" for e in entries if e.error]
    unfinished = sum(due[job.folder].state() not in ("finished", "failed") for job in jobs)
    if not options.shard and not unfinished:
        out = options.out or home / "report"
        write_figures(entries, suite.report, out, options.suite.stem)
        failed += record_videos(entries, out) if options.videos else []
    return conclude(failed, unfinished)
