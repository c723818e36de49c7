"""Times a real `pacenote lsp` from outside: indexing a project, cached answers, a huge file, and doing nothing.

It needs Linux, whose /proc it reads. The model is tiny.
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from pacenote.lab.scenarios.holes import read_project
from wire import STREAMING, Connection, cpu_milliseconds, engine_processes

TYPED = "result = compute_total(items, limit=10) + len(names)"
KEY_SECONDS = 0.1


class Editor(Connection):
    def __init__(self, root: Path, model: str) -> None:
        super().__init__()
        self._root, self._uri, self._row, self._column, self._version = root, "", 0, 0, 0
        self.initialize(root, STREAMING, {"completion": {"model": model}})

    def open(self, name: str, lines: list[str], row: int) -> None:
        self._uri, self._row, self._column = (self._root / name).as_uri(), row, 0
        text = "\n".join([*lines[:row], "", *lines[row:]])
        self.notify(
            "textDocument/didOpen", {"textDocument": {"uri": self._uri, "languageId": "", "version": 0, "text": text}}
        )

    def press(self, key: str, trigger: int = 2) -> tuple[str, float]:
        """The ghost text, and the milliseconds from the key to the reply."""
        started, at = time.perf_counter(), {"line": self._row, "character": self._column}
        self._version, self._column = self._version + 1, self._column + len(key)
        target, change = {"uri": self._uri, "version": self._version}, {"range": {"start": at, "end": at}, "text": key}
        self.notify("textDocument/didChange", {"textDocument": target, "contentChanges": [change]})
        place = {"textDocument": {"uri": self._uri}, "position": at | {"character": self._column}}
        items = self.request("textDocument/inlineCompletion", place | {"context": {"triggerKind": trigger}})["items"]
        return items[0]["insertText"] if items else "", 1000 * (time.perf_counter() - started)

    def type(self, text: str) -> list[float]:
        times = []
        for key in text:
            times.append(self.press(key)[1])
            time.sleep(KEY_SECONDS)
        return times

    def is_indexing(self) -> bool:
        return bool(self.request("pacenote/status", {})["indexing"])


def spread(times: list[float]) -> str:
    return (
        f"median {statistics.median(times):.1f} ms, p95 {statistics.quantiles(times, n=20)[-1]:.1f} ms, of {len(times)}"
    )


def indexing(root: Path, name: str, lines: list[str]) -> None:
    started, editor, times = time.monotonic(), Editor(root, "none"), list[float]()
    editor.open(name, lines[:1000], 500)
    while editor.is_indexing():
        times += editor.type(TYPED[len(times) % len(TYPED)])
    seconds = time.monotonic() - started
    print(f"Indexed {len(lines):,} lines in {seconds:.1f} s from the start")
    print(f"A keystroke meanwhile: {spread(times + editor.type('  '))}")
    editor.close()


def typing(root: Path, name: str, lines: list[str]) -> None:
    editor, along = Editor(root, "tiny"), list[float]()
    while editor.is_indexing():
        time.sleep(0.2)
    for size in (1000, 100_000):
        padding = (lines * (size // len(lines) + 1))[: size - 1000]
        editor.open(f"{size}{Path(name).suffix}", [*padding, *lines[:1000]], size - 500)
        editor.press("", trigger=1)
        spent, times = cpu_milliseconds(editor.processes()[:1]), editor.type(TYPED * 2)
        spent = (cpu_milliseconds(editor.processes()[:1]) - spent) / len(times)
        print(f"A keystroke in {size:,} lines: {spread(times)}; {spent:.1f} ms of the server's CPU")
    for row in range(100, 900, 80):
        editor.open(name, lines[:1000], row)
        along += editor.type(editor.press(lines[row][: len(lines[row]) // 2], trigger=1)[0].partition("\n")[0][:-1])
    print(f"Typing along the model's answer: {spread(along)}")
    time.sleep(40)  # for the prompt to finish growing
    processes = [*editor.processes(), *engine_processes()]
    spent = cpu_milliseconds(processes)
    time.sleep(20)
    print(f"Idle for 20 s: {cpu_milliseconds(processes) - spent:.0f} ms of CPU in all its processes")
    editor.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    root = parser.parse_args().project.resolve()
    sources = sorted((found.source for found in read_project(root)), key=lambda source: -len(source.text))
    lines = [line for source in sources for line in source.text.split("\n")]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PACENOTE_CONFIG"] = f"{folder}/absent.toml"
        os.environ["XDG_STATE_HOME"] = folder  # for an engine of its own
        with patch.dict(os.environ, XDG_CACHE_HOME=folder):  # so that there is no stored index
            indexing(root, sources[0].name, lines)
        typing(root, sources[0].name, lines)


if __name__ == "__main__":
    main()
