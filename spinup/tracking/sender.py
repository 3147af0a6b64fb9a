"""The process that follows a run folder, and sends the tracker whatever that does not have yet."""

import json
import os
import queue
import sys
import threading
import traceback
from pathlib import Path

from filelock import FileLock

from spinup.errors import describe
from spinup.naming import flatten
from spinup.runs.files import read_json_object, write_atomically
from spinup.runs.folder import RunFolder
from spinup.tracking.trackers import TRACKERS, Point, Tracker

SECONDS_BETWEEN_LOOKS = 2


def main() -> None:
    statuses: queue.Queue[str] = queue.Queue()
    # The input ends without a word if the run is killed.
    threading.Thread(target=lambda: statuses.put(os.read(0, 100).decode().strip() or "killed"), daemon=True).start()
    try:
        with FileLock(Path(sys.argv[2], ".tracking.lock")):  # a killed run's sender may still be at work
            follow(sys.argv[1], RunFolder(sys.argv[2]), statuses)
    except Exception as error:
        traceback.print_exc()
        print(describe(error), flush=True)
        os._exit(1)  # a client's threads may be stuck


def follow(name: str, folder: RunFolder, statuses: queue.Queue[str]) -> None:
    entries = read_json_object(folder.tracking) if folder.tracking.exists() else {}
    config = read_json_object(folder.config)
    tracker = TRACKERS[name](entries.get(name), folder, config["exp_name"], dict(flatten(config)))
    status = None
    while True:
        if points := _new_points(folder.progress, tracker):
            tracker.send(points)
            tracker.entry["sent"] |= {column: step for step, values in points for column in values}
        if entries.get(name) != tracker.entry:
            write_atomically(folder.tracking, json.dumps(entries | {name: tracker.entry}))
            entries = read_json_object(folder.tracking)
        if status:
            return tracker.close(status, folder.policy if status != "killed" and folder.policy.exists() else None)
        try:
            status = statuses.get(timeout=SECONDS_BETWEEN_LOOKS)
        except queue.Empty:
            continue


def _new_points(log: Path, tracker: Tracker) -> list[Point]:
    """A resumed run writes again the rows since its checkpoint. Those that were sent are passed over."""
    header, *lines = (log.read_text(encoding="utf-8") if log.exists() else "").split("\n")
    points, sent = [], tracker.entry["sent"]
    for line in reversed(lines[:-1]):  # the last is empty, or not yet whole
        row = {column: float(cell) for column, cell in zip(header.split("\t"), line.split("\t"), strict=True) if cell}
        step = int(row["TotalEnvInteracts"])
        if step < sent.get("TotalEnvInteracts", 0):
            break
        if values := {column: value for column, value in row.items() if step > sent.get(column, -1)}:
            points.append((step, values))
    return points[::-1]
