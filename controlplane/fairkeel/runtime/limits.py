"""How much of the machine this process may use."""

import math
import os
import resource
from pathlib import Path

# Each connection slot costs memory in every worker, whether it is used or not.
MAX_CONNECTIONS = 65536
MAX_OPEN_FILES = 2 * MAX_CONNECTIONS


def usable_cpus() -> int:
    cpus = len(os.sched_getaffinity(0))
    return min(cpus, cpu_quota(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")) or cpus)


def cpu_quota(membership: Path, mount: Path) -> int | None:
    """The tightest cgroup v2 quota on the way up to the root, in whole CPUs."""
    groups = [line[4:] for line in _read(membership).splitlines() if line.startswith("0::/")]
    quotas = []
    for group in map(Path, groups):
        for folder in (group, *group.parents):
            match _read(mount / folder / "cpu.max").split():
                case [quota, period] if quota != "max":
                    quotas.append(math.ceil(int(quota) / int(period)))
    return min(quotas, default=None)


def open_files() -> int:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    return MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, MAX_OPEN_FILES)


def connections(files: int) -> int:
    """Leaves some descriptors for logs and for request bodies on disk."""
    return min(files - files // 8, MAX_CONNECTIONS)


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:  # No cgroup, or none with the cpu controller: no quota.
        return ""
