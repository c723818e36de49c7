"""write_file replaces only what the model has before it."""

import pytest

from support.agent import YES, run, write
from support.programs import require
from support.scripted import Call

TEN = "".join(f"line {n}\n" for n in range(1, 11))
REPLACE = Call("write_file", path="a.txt", content="new\n")


def read(start=1, end=0, path="a.txt"):
    return Call("read_file", path=path, start=start, end=end)


def edit(old, new):
    return Call("edit_file", path="a.txt", old=old, new=new)


@pytest.mark.parametrize(
    ("calls", "words"),
    [
        ([], "lines 1-10 of 10"),
        ([read(1, 4)], "lines 5-10 of 10"),
        ([read(1, 4), read(7), read(1, 4)], "lines 5-6 of 10"),
        ([read(1, 4), edit("line 2", "two\n2")], "lines 6-11 of 11"),
        ([edit("line 2", "two")], "lines 1-10 of 10"),
        ([Call("search", pattern="line 1")], "lines 1-10 of 10"),
        ([read(path="b.txt")], "lines 1-10 of 10"),
    ],
)
async def test_it_is_refused_and_told_what_is_unread(calls, words, agent, project):
    write(project, {"a.txt": TEN, "b.txt": TEN})
    *_, step = await agent.tries(*calls, REPLACE, **YES)
    assert not step.ok and words in step.output and (project / "a.txt").read_text().endswith("line 10\n")


@pytest.mark.parametrize("content", [TEN, "\ufeff" + TEN.replace("\n", "\r\n"), f"{TEN}key = 'ghp_{'a1B2' * 9}'"])
@pytest.mark.parametrize(
    "calls",
    [
        [read(path="./a.txt")],
        [read(6), read(1, 7), read(50)],
        [read(1, 4), edit("line 2", "two\n2"), read(6)],
        [read(), edit("absent", "x"), edit("line 2", "two")],
        [read(), Call("write_file", path="a.txt", content="first\ntry\n")],
    ],
)
async def test_pages_and_its_own_changes_add_up(calls, content, agent, project):
    write(project, {"a.txt": content})
    *_, step = await agent.tries(*calls, REPLACE, **YES)
    assert step.output == "Edited a.txt."


async def test_an_empty_file_needs_no_reading_and_a_commands_output_counts(agent, project):
    require("bwrap")
    write(project, {"a.txt": TEN, "b.txt": "\n"})
    empty = Call("write_file", path="b.txt", content="b")
    steps = await agent.tries(empty, run("head -3 a.txt"), REPLACE, run("cat a.txt"), REPLACE, **YES)
    assert [step.ok for step in steps] == [True, True, False, True, True]


@pytest.mark.parametrize("content", ["a" * 50_000, "the same line\n" * 4000], ids=["one line", "many"])
async def test_output_that_was_cut_does_not_count(content, agent, project):
    write(project, {"a.txt": content})
    assert "have not read" in (await agent.tries(read(), REPLACE, **YES))[1].output


async def test_a_reading_in_the_same_turn_does_not_count(agent, model, project):
    write(project, {"a.txt": TEN})
    model.says([read(), REPLACE], "Done.")
    await agent.work(**YES)
    assert (project / "a.txt").read_text() == TEN


async def test_output_that_was_dropped_to_save_room_has_to_be_read_again(agent, model, project, settings_file):
    settings_file.write_text(model.chat_settings(extra="context_tokens = 6000"))
    write(project, {"a.txt": TEN * 5, "b.txt": "other words\n" * 400})
    steps = await agent.tries(read(), *[read(path="b.txt")] * 5, REPLACE, read(), REPLACE, **YES)
    assert "dropped to save room" in steps[-3].output and steps[-1].ok


@pytest.mark.parametrize("meanwhile", [TEN, TEN + "mine\n", TEN.removesuffix("line 10\n"), TEN.replace("3", "three")])
async def test_a_resumed_run_knows_what_it_read_unless_that_has_changed(meanwhile, agent, model, project):
    write(project, {"a.txt": TEN})
    await agent.tries(read())
    write(project, {"a.txt": meanwhile})
    model.says(REPLACE, "Done.")
    await agent.work("Go on.", resume=agent.trajectory, **YES)
    assert (project / "a.txt").read_text() == ("new\n" if meanwhile == TEN else meanwhile)
