import sys

from pacenote.children import Child

STUBBORN = "import time; print('up', flush=True); time.sleep(600)"
POLITE = "import sys; print(sys.stdin.read().upper()); sys.exit(3)"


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
