import asyncio
import sys

import pytest

from pacenote.children import Child
from support.programs import eventually, is_alive

STUBBORN = "import time; print('up', flush=True); time.sleep(600)"
POLITE = "import sys; print(sys.stdin.read().upper()); sys.exit(3)"
STARTS_ANOTHER = """import subprocess as s, sys
other = s.Popen([sys.executable, "-c", "import time; time.sleep(600)"], stdin=s.DEVNULL, stdout=s.DEVNULL)
print(other.pid, flush=True)
sys.stdin.read()"""
PARENT = """import asyncio, sys
from pacenote.children import Child, with_watchdog
async def main():
    child = await Child.start(with_watchdog([sys.executable, "-c", sys.argv[1]]), own_group=True)
    print(int(await child.output.readline()), flush=True)
    await asyncio.sleep(600)
asyncio.run(main())"""
WATCHING = """import time
from pacenote.children import when_parent_ends
watcher = when_parent_ends(list)
time.sleep(0.2)
import numpy
print("loaded", flush=True)
watcher.join()"""


async def test_a_child_may_finish_once_its_input_closes():
    child = await Child.start([sys.executable, "-c", POLITE])
    child.send(b"last words")
    await child.end(grace=600)
    assert (child.exit_code, (await child.output.read()).strip()) == (3, b"LAST WORDS")


async def test_one_that_ignores_that_is_killed():
    child = await Child.start([sys.executable, "-c", STUBBORN])
    await child.output.readline()
    await child.end()
    assert child.exit_code and not child.is_running


@pytest.mark.parametrize("ending", ["kill", "exit"])
async def test_a_group_ends_as_a_whole(ending):
    child = await Child.start([sys.executable, "-c", STARTS_ANOTHER], own_group=True)
    grandchild = int(await child.output.readline())
    assert is_alive(grandchild)
    await child.end(grace=600) if ending == "exit" else child.kill()
    assert eventually(lambda: not is_alive(grandchild))
    await child.end()
    assert bool(child.exit_code) == (ending == "kill")


async def test_a_group_ends_when_pacenote_is_killed():
    parent = await Child.start([sys.executable, "-c", PARENT, f"{STARTS_ANOTHER}\n{STUBBORN}"])
    grandchild = int(await parent.output.readline())
    assert is_alive(grandchild)
    await parent.end()
    assert eventually(lambda: not is_alive(grandchild))


async def test_numpy_loads_while_a_child_waits_for_its_input_to_close():
    child = await Child.start([sys.executable, "-c", WATCHING])
    assert (await asyncio.wait_for(child.output.readline(), 50)).strip() == b"loaded"
    await child.end(grace=600)
    assert child.exit_code == 0
