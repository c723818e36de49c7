"""Which device runs the model. The GPU is made up: it is a real llama-server on the CPU, behind a script."""

import json
import os
import subprocess

import psutil
import pytest

from pacenote.models import advice
from pacenote.models.embedded import gpus, wheel
from support.agent import write
from support.programs import IS_WINDOWS, PACENOTE, engines, eventually, is_alive, require
from support.typist import soon

LISTING = "Available devices:\n  Vulkan0: Made-up 9000 (8192 MiB, 8000 MiB free)\n  BLAS: MKL (0 MiB, 0 MiB free)"
ADD = "def add(a, b):\n    return‸\n"


@pytest.fixture
def install(tmp_path, monkeypatch, settings_file, tiny):
    if IS_WINDOWS:
        pytest.skip("the made-up llama-server is a shell script")

    def write_script(serving, extra=""):
        script = f'#!/bin/sh\nif [ "$1" = --list-devices ]; then echo "{LISTING}"; exit; fi\n{serving}\n'
        write(tmp_path, {"bin/llama-server": script})
        (tmp_path / "bin/llama-server").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
        settings_file.write_text(f"completion.model = 'm'\n[models.m]\nprovider = 'embedded'\nname = 'tiny'\n{extra}")

    return write_script


def device():
    checks = json.loads(subprocess.run([*PACENOTE, "doctor", "--json"], capture_output=True).stdout)["checks"]
    return next(f"{check['result']}: {check['message']}" for check in checks if check["name"] == "device")


async def test_a_gpu_build_is_used_and_the_cpu_takes_over_when_it_crashes(install, typist, settings_file):
    install(f'exec {require("llama-server")} "$@"')
    assert await typist.open("a.py", ADD).ghost(invoked=True) == " a + b"
    assert device().startswith("ok: The model runs on Made-up 9000. It reads ")
    (server,) = psutil.Process(*engines(settings_file.parent)).children()
    assert server.name() == "llama-server" and server.environ()["LLAMA_API_KEY"] not in " ".join(server.cmdline())
    server.kill()
    while await typist.ghost(invoked=True) != " a + b":
        assert typist.board.status.state == "error"
    assert (await soon(lambda: typist.notices))[0].startswith("The model stopped on Made-up 9000.")


def test_a_gpu_build_ends_with_a_killed_daemon(install, settings_file):
    install(f'exec {require("llama-server")} "$@"')
    assert "Made-up" in device()
    (server,) = (daemon := psutil.Process(*engines(settings_file.parent))).children()
    daemon.kill()
    assert eventually(lambda: not is_alive(server.pid))


def test_one_that_cannot_start_gives_way_to_the_cpu(install):
    install("exit 1")
    assert (found := device()).startswith("warning: The model runs on the CPU") and "stopped on Made-up 9000" in found


def test_the_user_can_keep_it_off_the_gpu(install):
    install("exit 1", "gpu = false\nthreads = 1")
    assert device().startswith("ok: The model runs on the CPU, with 1 thread. ")


@pytest.mark.parametrize(
    ("vendors", "maker"), [([], ""), (["0x1af4"], ""), (["0x1002"], "AMD"), (["0x8086", "0x10de"], "NVIDIA")]
)
def test_an_idle_gpu_is_found(vendors, maker, tmp_path, monkeypatch):
    monkeypatch.delenv("SYSTEMROOT", raising=False)
    write(tmp_path, {f"sys/class/drm/renderD{128 + n}/device/vendor": f"{each}\n" for n, each in enumerate(vendors)})
    assert gpus.installed_gpu(tmp_path) == maker


def test_a_library_for_the_cpu_is_no_gpu():
    assert gpus.LISTED.search("Available devices:\n  BLAS: MKL (0 MiB, 0 MiB free)\n") is None


@pytest.mark.parametrize(
    ("reading", "writing", "size"), [(60, 15, "0.5b"), (5000, 30, "0.5b"), (2000, 150, "1.5b"), (9000, 400, "7b")]
)
def test_the_largest_preset_that_stays_fast(reading, writing, size):
    assert advice.largest_fast_preset(advice.Speed(reading, writing), 530_000_000) == f"qwen2.5-coder-{size}"


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        (ImportError("libgomp.so.1: cannot open shared object file: No such file or directory"), "install libgomp1"),
        (
            ImportError("DLL load failed while importing xllamacpp: The specified module could not be found."),
            "VCRedist",
        ),
        (ModuleNotFoundError("No module named 'xllamacpp'"), "Reinstall"),
    ],
)
def test_a_missing_system_library_is_named(error, remedy):
    assert remedy in wheel.why_not_started(error)
