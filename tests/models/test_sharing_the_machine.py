"""How many threads the engine takes, and when it works in advance. The machine and llama.cpp are made up."""

import asyncio
from contextlib import closing

import pytest

from pacenote.errors import PreemptedError
from pacenote.models.embedded import gateway
from pacenote.models.embedded.allowance import Allowance, Usage, usage_now
from pacenote.models.embedded.cores import linux_cores, quotas
from pacenote.models.embedded.gateway import Gateway, Head
from pacenote.models.openai import OpenAI
from support.agent import write
from support.typist import soon

CPU = "sys/devices/system/cpu/cpu"
PAIRED = {f"{CPU}{n}/topology/thread_siblings_list": f"{n // 2 * 2}-{n // 2 * 2 + 1}\n" for n in range(8)}
HYBRID = PAIRED | {"sys/devices/cpu_atom/cpus": "8-15\n"}
V2, V1 = {"proc/self/cgroup": "0::/user/editor\n"}, {"proc/self/cgroup": "4:memory:/a\n1:cpu,cpuacct:/docker/a\n"}


@pytest.mark.parametrize(
    ("cpus", "files", "cores"),
    [
        (range(6), {}, 6),
        (range(8), PAIRED, 4),
        ([0, 1, 2], PAIRED, 2),
        (range(16), HYBRID, 4),
        (range(8, 11), HYBRID, 3),
        (range(8), {f"{CPU}{n}/cpu_capacity": str(size) for n, size in enumerate([400] * 5 + [900, 900, 1024])}, 3),
        (range(8), V2 | {"sys/fs/cgroup/user/editor/cpu.max": "max 100000\n"}, 8),
        (range(8), V2 | {"sys/fs/cgroup/user/cpu.max": "250000 100000\n"}, 2),
        (
            range(8),
            V1 | {f"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_{k}_us": v for k, v in [("quota", "30"), ("period", "10")]},
            3,
        ),
        (
            range(8),
            V1 | {f"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_{k}_us": v for k, v in [("quota", "-1"), ("period", "10")]},
            8,
        ),
    ],
)
def test_a_thread_for_each_fast_core_that_may_be_used(cpus, files, cores, tmp_path):
    write(tmp_path, files)
    assert linux_cores(cpus, tmp_path) == cores


def test_under_a_quota_only_the_cgroups_own_use_counts(tmp_path):
    write(tmp_path, V2 | {"sys/fs/cgroup/user/cpu.max": "2 1", "sys/fs/cgroup/user/cpu.stat": "usage_usec 7000000\n"})
    assert usage_now(*quotas(tmp_path)).all_cpus == 7


def test_a_build_that_ran_long_ago_does_not_count():
    allowance = Allowance(0, iter([Usage(0, 0, 0), Usage(600, 1100, 0)]).__next__, lambda: False)
    allowance.update(was_working=False)
    assert allowance.is_granted


class Machine:
    """Each look at it is half a second later."""

    def __init__(self, others=0, engine=0):
        self.others, self.engine, self.usage = others, engine, Usage(0, 0, 0)

    def __call__(self):
        clock, busy, own = self.usage
        self.usage = Usage(clock + 0.5, busy + (self.others + self.engine) / 2, own + self.engine / 2)
        return self.usage


@pytest.mark.parametrize(("spare", "others", "granted"), [(0, 0.3, True), (0, 1, False), (4, 4, True), (4, 6, False)])
def test_work_in_advance_gives_way_to_others_but_not_to_itself(spare, others, granted):
    allowance = Allowance(spare, Machine(others, engine=4), lambda: False)
    allowance.update(was_working=True)
    assert allowance.is_granted == granted


@pytest.mark.parametrize(("on_battery", "least", "most"), [(False, 1, 1), (True, 0.09, 0.13)])
def test_on_battery_it_gets_a_tenth_of_the_time(on_battery, least, most):
    allowance, worked = Allowance(0, Machine(), lambda: on_battery), []
    for _ in range(1200):
        worked.append(allowance.is_granted)
        allowance.update(was_working=worked[-1])
    assert least <= sum(worked) / len(worked) <= most


@pytest.fixture
async def gate(monkeypatch):
    """Yields a way to send a request, the machine, and the requests that are open at a server that never answers."""
    monkeypatch.setattr(gateway, "SAMPLE_SECONDS", 0.01)
    machine, at_work, writers = Machine(), [], []
    served = Gateway(Allowance(0, machine, lambda: False))

    async def llama(reader, writer):
        at_work.append(name := Head.parse(await reader.readuntil(b"\r\n\r\n")).path)
        await reader.read()
        at_work.remove(name)
        writer.close()

    async def front(reader, writer):
        with closing(writer):
            head = Head.parse(await reader.readuntil(b"\r\n\r\n"))
            await served.serve(head, reader, writer, behind.sockets[0].getsockname()[1])

    async def send(path):
        reader, writer = await asyncio.open_connection(*before.sockets[0].getsockname())
        writer.write(f"POST {path} HTTP/1.1\r\n\r\n".encode())
        writers.append(writer)
        await soon(lambda: reader.at_eof() or path.removeprefix("/in-advance") in at_work)
        return reader, writer

    behind, before = [await asyncio.start_server(handler, "127.0.0.1", 0) for handler in (llama, front)]
    yield send, machine, at_work
    for each in (*writers, behind, before):
        each.close()
    await soon(lambda: not at_work)


async def test_an_awaited_answer_drops_work_in_advance_and_keeps_more_out(gate):
    send, _, at_work = gate
    await send("/in-advance/completion?a")
    await send("/tokenize")
    assert at_work == ["/completion?a", "/tokenize"]
    _, awaited = await send("/completion?b")
    refused, _ = await send("/in-advance/completion?c")
    assert refused.at_eof() and await soon(lambda: at_work == ["/tokenize", "/completion?b"])
    awaited.close()
    await soon(lambda: at_work == ["/tokenize"])
    await send("/in-advance/completion?d")
    assert at_work == ["/tokenize", "/completion?d"]


async def test_a_build_that_starts_ends_work_in_advance_and_no_awaited_answer(gate):
    send, machine, at_work = gate
    dropped, _ = await send("/in-advance/completion?a")
    machine.others = 2
    assert await dropped.read() == b"" and (await send("/in-advance/completion?b"))[0].at_eof()
    await send("/completion?c")
    assert await soon(lambda: at_work == ["/completion?c"])


async def test_a_user_who_is_waiting_for_dropped_work_gets_an_answer_and_sees_no_fault(
    model, typist, settings_file, monkeypatch
):
    stream, begun, dropping = OpenAI.stream, asyncio.Event(), asyncio.Event()

    async def shared(self, request):
        if request.in_advance:
            begun.set()
            await dropping.wait()
            raise PreemptedError("The engine has other work.")
        async for event in stream(self, request):
            yield event

    monkeypatch.setattr(OpenAI, "stream", shared)
    settings_file.write_text(model.settings(extra="speculate = true"))
    model.says("first(1)", ".second(2)")
    await typist.open("a.py", "x = ‸\n").accept()
    asking = asyncio.create_task(typist.ghost())
    await begun.wait()
    await asyncio.sleep(0.01)
    dropping.set()
    assert await asking == ".second(2)"
    assert "error" not in [status.state for status in typist.statuses]
