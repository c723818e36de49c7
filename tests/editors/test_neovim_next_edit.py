import pytest

from support.agent import write
from support.next_edit import renaming
from support.programs import eventually

FILES = renaming("cart")
RENAMED = {name: text.replace("total", "total_due").encode() for name, text in FILES.items()}


@pytest.fixture
def nvim(settings_file, start, project):
    settings_file.write_text('[completion]\nmodel = "none"\n')
    write(project, FILES)
    nvim = start()
    nvim.api.command("edit cart.py")
    eventually(lambda: nvim.api.exec_lua("return require('pacenote').status().label") == "ready")
    nvim.press("wea_due")
    return nvim


def label(nvim):
    return "".join(text for _, text in nvim.hint() if text.startswith(" "))


def shows(nvim, text):
    eventually(lambda: label(nvim) == text, state=nvim.hint)


def saved(nvim):
    nvim.api.command("wall")
    return {name: (nvim.project / name).read_bytes() for name in FILES}


@pytest.mark.parametrize("mode", ["", "<Esc>"])
def test_tab_alone_carries_a_rename_through_three_files(nvim, mode):
    nvim.press(mode)
    for text in (
        " <Tab> · <M-J> all 5",
        " <Tab> → cart_a.py:1: from cart import total_due · <M-J> all 4",
        " <Tab> · <M-J> all 4",
        " <Tab> · <M-J> all 3",
        " <Tab> → cart_b.py:1: from cart import total_due · <M-J> all 2",
        " <Tab> · <M-J> all 2",
        " <Tab>",
    ):
        shows(nvim, text)
        nvim.press("<Tab>")
    eventually(lambda: nvim.api.funcs.maparg("<Tab>", "n") == "")
    assert saved(nvim) == RENAMED


def test_a_quick_second_tab_types_nothing_and_a_later_one_indents(nvim):
    shows(nvim, " <Tab> · <M-J> all 5")
    nvim.press("<Tab><Tab>")
    eventually(lambda: "cart_a.py" in label(nvim))
    nvim.press("<C-]><Tab>")
    assert nvim.holds("def total_due(prices):", "    return sum(prices)", "", "", "free = total_due    ([])")


def test_a_file_that_has_changed_meanwhile_gets_the_edit_that_fits_it(nvim):
    shows(nvim, " <Tab> · <M-J> all 5")
    nvim.press("<Tab>")
    eventually(lambda: "cart_a.py" in label(nvim))
    write(nvim.project, {"cart_a.py": "import os\nfrom cart import total\n"})
    nvim.press("<Tab>")
    eventually(lambda: (1, "total_due") in nvim.hint(), state=nvim.hint)
    nvim.press("<Tab>")
    assert nvim.holds("import os", "from cart import total_due")


def test_all_are_previewed_and_undone_in_one_step(nvim):
    shows(nvim, " <Tab> · <M-J> all 5")
    nvim.press("<M-J>")
    eventually(lambda: "+print(total_due([3]))" in nvim.api.current.buffer[:])
    nvim.press("<CR>")
    eventually(lambda: saved(nvim) == RENAMED)
    nvim.press("u")
    before = {name: text.replace("def total", "def total_due").encode() for name, text in FILES.items()}
    eventually(lambda: saved(nvim) == before)
    nvim.press("<C-r>")
    eventually(lambda: saved(nvim) == RENAMED)


def test_none_is_applied_if_a_file_changes_during_the_preview(nvim):
    shows(nvim, " <Tab> · <M-J> all 5")
    nvim.press("<M-J>")
    eventually(lambda: "+print(total_due([3]))" in nvim.api.current.buffer[:])
    write(nvim.project, {"cart_b.py": "something = 'else'\n"})
    nvim.press("<CR>")
    eventually(lambda: "nothing was applied" in nvim.api.command_output("messages"))
    assert saved(nvim)["cart_a.py"] == FILES["cart_a.py"].encode()


def test_an_import_leaves_the_cursor_where_it_is(settings_file, start):
    settings_file.write_text('[completion]\nmodel = "none"\n')
    nvim = start()
    nvim.edit("a.py", "import os\n\nname = \n")
    nvim.reaches("ready")
    nvim.press("GAPath(os.sep)")
    eventually(nvim.hint)
    nvim.press("<Tab>.name")
    assert nvim.holds("import os", "from pathlib import Path", "", "name = Path(os.sep).name")
