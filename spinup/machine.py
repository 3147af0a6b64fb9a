"""The memory and cores that this process may use. In a container or a batch job they are not the machine's."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_memory() -> int:
    """In bytes."""
    limits = [psutil.virtual_memory().total]
    for text in (*_cgroup_values("", "memory.max"), *_cgroup_values("memory", "memory.limit_in_bytes")):
        limits += [int(text)] if text.isdecimal() else []
    if hasattr(psutil, "RLIMIT_AS") and (most := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:  # ulimit -v
        limits.append(max(most - psutil.Process().memory_info().vms, 0))
    return min(limits)


def usable_cores() -> int:
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    older = zip(_cgroup_values("cpu", "cpu.cfs_quota_us"), _cgroup_values("cpu", "cpu.cfs_period_us"), strict=False)
    for quota, period in (*map(str.split, _cgroup_values("", "cpu.max")), *older):
        limits += [math.ceil(int(quota) / int(period))] if quota.isdecimal() else []
    return min(limits)


def _cgroup_values(controller: str, file: str) -> Iterator[str]:
    """That file of this process's control group and of its parents. Version 2 has the controller ""."""
    with contextlib.suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                for place in group, *group.parents:
                    with contextlib.suppress(OSError):
                        yield (_CGROUPS / controller / place / file).read_text().strip()
