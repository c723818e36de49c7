"""Finds a GPU build of llama.cpp, or a GPU that is idle for lack of one."""

import asyncio
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from pacenote import programs
from pacenote.children import Child

LISTING_SECONDS = 20
# As in "  CUDA0: NVIDIA GeForce RTX 4060 (7839 MiB, 7710 MiB free)". BLAS is listed too, with no memory.
LISTED = re.compile(r"^\s*(?!CPU|RPC)\w+: (.+) \([1-9]\d* MiB, \d+ MiB free\)", re.MULTILINE)
VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
WINDOWS_DRIVERS = {"nvcuda.dll": "NVIDIA", "atiadlxx.dll": "AMD", "ze_loader.dll": "Intel"}
INSTALL = "winget install llama.cpp" if sys.platform == "win32" else "pixi global install llama.cpp"


async def gpu_build() -> tuple[str, str] | None:
    """The llama-server on PATH and its first GPU, if it has one."""
    if program := programs.find("llama-server"):
        with suppress(OSError, TimeoutError):
            child = await Child.start([program, "--list-devices"])
            try:
                listing = await asyncio.wait_for(child.output.read(), LISTING_SECONDS)
            finally:
                await child.end()
            if found := LISTED.search(listing.decode(errors="replace")):
                return program, found[1]
    return None


async def remedy() -> str:
    """For a GPU that is idle."""
    if await gpu_build():
        return "The engine uses it from its next start: close your editors for two minutes."
    if program := programs.find("llama-server"):
        return f"{program} finds no GPU. Check the GPU's driver, or replace that build: `{INSTALL}`."
    return f"To use it, run `{INSTALL}`."


def installed_gpu(root: Path = Path("/")) -> str:
    """The maker of this machine's GPU, or ""."""
    system = root / os.environ.get("SYSTEMROOT", "Windows") / "System32"
    makers = {maker for driver, maker in WINDOWS_DRIVERS.items() if (system / driver).exists()}
    makers |= {"NVIDIA"} if (root / "proc/driver/nvidia").exists() else set()
    for vendor in root.glob("sys/class/drm/renderD*/device/vendor"):
        with suppress(OSError, KeyError):
            makers.add(VENDORS[vendor.read_text().strip()])
    return next((maker for maker in VENDORS.values() if maker in makers), "")
