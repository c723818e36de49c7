"""Chooses how many threads the engine runs. They wait for each other at every step, so the slowest sets the pace."""

import math
import re
import subprocess
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

MOST_THREADS = 8  # beyond it, memory is the limit
NEARLY_AS_FAST = 0.75


class Quota(NamedTuple):
    cores: float  # its worth of time
    folder: Path

    def seconds_used(self) -> float:
        """By all of the cgroup's processes."""
        found = re.search(r"usage_usec (\d+)", _read(self.folder / "cpu.stat"))
        return int(found[1]) / 1e6 if found else int(_read(self.folder / "cpuacct.usage") or 0) / 1e9


def usable_cpus() -> list[int]:
    """Those in this process's affinity mask. macOS has none."""
    own = psutil.Process()
    return list(own.cpu_affinity() if hasattr(own, "cpu_affinity") else range(psutil.cpu_count() or 1))


def thread_count() -> int:
    """One for each fast physical core that this process may use."""
    if sys.platform == "linux":
        cores = linux_cores(usable_cpus(), Path("/"))
    else:
        cores = min(_fast_cores(), len(usable_cpus()))
    return max(min(cores, MOST_THREADS), 1)


def linux_cores(cpus: Collection[int], root: Path) -> int:
    def about(cpu: int, name: str) -> str:
        return _read(root / f"sys/devices/system/cpu/cpu{cpu}/{name}")

    fast = set(cpus) - _listed(_read(root / "sys/devices/cpu_atom/cpus")) or set(cpus)  # Intel's efficiency cores
    capacities = {cpu: int(about(cpu, "cpu_capacity") or 1) for cpu in fast}  # ARM's
    fast = {cpu for cpu in fast if capacities[cpu] >= NEARLY_AS_FAST * max(capacities.values())}
    physical = {about(cpu, "topology/thread_siblings_list") or cpu for cpu in fast}
    return min([len(physical), *(math.floor(quota.cores) for quota in quotas(root))])


def _fast_cores() -> int:
    logical = psutil.cpu_count() or 1
    physical = psutil.cpu_count(logical=False) or logical
    if sys.platform == "darwin":
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            return int(subprocess.check_output(["/usr/sbin/sysctl", "-n", "hw.perflevel0.physicalcpu"], timeout=5))
    # Where only some cores have two threads, those are the fast ones.
    return logical - physical if physical < logical < 2 * physical else physical


def quotas(root: Path = Path("/")) -> Iterator[Quota]:
    """Those of each enclosing cgroup, in versions 2 and 1."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        own = Path(name.lstrip("/"))
        for folder in (root / "sys/fs/cgroup" / controllers / each for each in (own, *own.parents)):
            words = " ".join(_read(folder / file) for file in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"))
            with suppress(ValueError):  # "max", or no such files
                quota, period = map(int, words.split())
                if quota > 0:
                    yield Quota(quota / period, folder)


def _listed(text: str) -> set[int]:
    """Reads a list such as "0-3,8"."""
    ends = (part.split("-") for part in text.split(",") if part)
    return {cpu for each in ends for cpu in range(int(each[0]), int(each[-1]) + 1)}


def _read(file: Path) -> str:
    try:
        return file.read_text().strip()
    except OSError:
        return ""
