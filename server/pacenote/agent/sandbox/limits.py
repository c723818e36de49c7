"""Keeps a sandboxed command from taking the machine down with it.

Memory is measured and not capped: a cap on address space stops the JVM, Go and sanitizers from starting at all.
"""

import asyncio
import os
import re
import shutil
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from pacenote.agent.process import Process, killed
from pacenote.config.schema import AgentSettings

POLL_SECONDS = 0.2
GIGABYTE = 10**9
MEMORY_SHARE = 0.8  # of the machine's, by default
THREADS_A_PROCESS = 8  # the kernel counts threads. Its limit stops what forks faster than polling could
BLOCK_BYTES = 512
LIMITING = 'ulimit -f {blocks} 2> /dev/null; {{ ulimit -u {tasks} || ulimit -p {tasks}; }} 2> /dev/null; exec "$@"'
OWN_PROCESSES = 2  # bubblewrap's
SHARE = re.compile(rb"^Pss:\s*(\d+) kB", re.MULTILINE)


def limiting(settings: AgentSettings) -> list[str]:
    """Builds the arguments that set ulimits. They go before the command, within the sandbox."""
    blocks, tasks = int(settings.max_file_gb * GIGABYTE / BLOCK_BYTES), settings.max_processes * THREADS_A_PROCESS
    return ["/bin/sh", "-c", LIMITING.format(blocks=max(blocks, 1), tasks=tasks), "sh"]


async def watch(process: Process, settings: AgentSettings) -> None:
    """Polls the process until it ends, and kills it if it passes a limit."""
    while process.is_running:
        await asyncio.sleep(POLL_SECONDS)
        if process.is_running and (excess := await asyncio.to_thread(_excess, process.pid, settings)):
            process.kill_as(killed(f"at {excess}"))


def _excess(leader: int, settings: AgentSettings) -> str:
    if sys.platform != "linux":
        return ""
    page, resident = os.sysconf("SC_PAGE_SIZE"), _resident_pages(leader)
    if len(resident) > settings.max_processes + OWN_PROCESSES:
        return f"{settings.max_processes:,} processes (agent.max_processes)"
    most = (settings.max_memory_gb or 0) * GIGABYTE or MEMORY_SHARE * os.sysconf("SC_PHYS_PAGES") * page
    in_files = _in_memory_files(next(reversed(resident))) if len(resident) > OWN_PROCESSES else 0
    # The quick sum counts a shared page once for each process.
    if in_files + page * sum(resident.values()) > most and in_files + sum(map(_own_share, resident)) > most:
        return f"{most / GIGABYTE:.3g} GB of memory (agent.max_memory_gb)"
    return ""


def _resident_pages(leader: int) -> dict[int, int]:
    """Counts the resident pages of that process and of each descendant, the deepest last."""
    children, pages = defaultdict[int, list[int]](list), {}
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208 - only the names
        with suppress(OSError, IndexError):
            fields = Path(f"/proc/{name}/stat").read_bytes().rpartition(b")")[2].split()
            children[int(fields[1])].append(int(name))
            pages[int(name)] = int(fields[21])
    family = [leader]
    for each in family:
        family += children.pop(each, ())
    return {each: pages.get(each, 0) for each in family}


def _own_share(process: int) -> int:
    with suppress(OSError):
        return 1024 * sum(map(int, SHARE.findall(Path(f"/proc/{process}/smaps_rollup").read_bytes())))
    return 0


def _in_memory_files(process: int) -> int:
    """Sums the bytes in the sandbox's root, /dev and home folder, which all lie in memory."""
    used = 0
    for folder in {Path("/"), Path("/dev"), Path.home()}:
        with suppress(OSError):
            used += shutil.disk_usage(f"/proc/{process}/root{folder}").used
    return used
