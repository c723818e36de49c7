import os
import sys
from pathlib import Path

from pacenote import programs


def test_a_relative_folder_on_path_is_passed_over(monkeypatch):
    python = Path(sys.executable)
    monkeypatch.chdir(python.parent)
    monkeypatch.setenv("PATH", f".{os.pathsep}")
    assert programs.find(python.name) is None
    assert programs.find(f"./{python.name}", python.parent) == str(python)
    monkeypatch.setenv("PATH", str(python.parent))
    assert programs.find(python.name) == str(python)
