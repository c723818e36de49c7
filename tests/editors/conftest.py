from contextlib import suppress

import pytest

from support.neovim import Neovim
from support.tmux import Tmux


@pytest.fixture
def tmux(project, tmp_path_factory):
    terminal = Tmux(project, tmp_path_factory.mktemp("tmux") / "socket")
    yield terminal
    terminal("kill-server")


@pytest.fixture
def start(project, monkeypatch):
    monkeypatch.chdir(project)
    editors = []

    def launch(*arguments, **options):
        editors.append(Neovim(project, *arguments, **options))
        return editors[-1]

    yield launch
    for editor in editors:
        with suppress(EOFError):
            editor.api.quit()
        editor.api.close()
