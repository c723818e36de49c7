"""What a real `pacenote lsp` costs as a project grows, and as one file does. Drafts are on, and there is no model."""

import argparse
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from latency import TYPED, Editor
from wire import megabytes

SIZES = (15_000, 150_000, 1_500_000)
SWITCHED = 2000


def gather(files: list[Path], folder: Path, size: int) -> list[str]:
    """Copies files until there are `size` lines, and gives those."""
    lines: list[str] = []
    for number, file in enumerate(files):
        own = file.read_text("utf-8", "replace").splitlines()[: size - len(lines)]
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        (folder / file.parent.name / f"{file.stem}{number}{file.suffix}").write_text("\n".join(own), "utf-8")
        lines += own
        if len(lines) == size:
            return lines
    raise SystemExit(f"There are only {len(lines):,} lines.")


class Peak:
    """The most memory that an editor's processes had together, in samples: their own, and with the mapped files."""

    def __init__(self, editor: Editor) -> None:
        self._megabytes, self._editor = {"RssAnon": 0, "VmRSS": 0}, editor

    def __str__(self) -> str:
        return "{RssAnon} ({VmRSS}) MB".format_map(self._megabytes)

    def wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            with suppress(OSError, IndexError):  # the worker is just ending
                processes = self._editor.processes()
                self._megabytes = {
                    kind: max(most, megabytes(processes, kind)) for kind, most in self._megabytes.items()
                }
            time.sleep(0.02)


def start(root: Path) -> tuple[Editor, float, Peak]:
    """With the seconds from `initialize` until the index is whole, and the peak of memory."""
    editor = Editor(root, "none")
    started, peak = time.monotonic(), Peak(editor)
    peak.wait_until(lambda: not editor.is_indexing())
    return editor, time.monotonic() - started, peak


def drafts_from(editor: Editor, saved: Path, lines: list[str], word: str) -> Callable[[], bool]:
    """Writes a file with a new name in it. Returns a check of whether the index has that yet."""
    editor.open(f"asking{saved.suffix}", ["", ""], 1)
    editor.press(f"{word}_handler = {word}_q")  # no earlier name starts so, or its draft would stay
    time.sleep(2)
    saved.write_text("\n".join([*lines, *[f"{word}_handler = {word}_quagga.stripe()"] * 20]), "utf-8")
    return lambda: editor.press("")[0].startswith("uagga")


def save_milliseconds(editor: Editor, saved: Path, lines: list[str], word: str) -> float:
    is_drafted, started = drafts_from(editor, saved, lines, word), time.perf_counter()
    editor.notify("textDocument/didSave", {"textDocument": {"uri": saved.as_uri()}})
    while not is_drafted():
        time.sleep(0.005)
    return 1000 * (time.perf_counter() - started)


def switch(editor: Editor, root: Path, suffix: str) -> str:
    """Changes many files at once, as a switch of branches does. The deepest file is indexed last."""
    (last := root / f"z/z/z/last{suffix}").parent.mkdir(parents=True)
    is_drafted, changed = drafts_from(editor, last, [], "switched"), sorted(root.glob(f"*/*{suffix}"))[:SWITCHED]
    for file in changed:
        file.write_bytes(file.read_bytes() + b"\n")
    started, peak = time.monotonic(), Peak(editor)
    editor.notify(
        "workspace/didChangeWatchedFiles", {"changes": [{"uri": each.as_uri(), "type": 2} for each in changed]}
    )
    peak.wait_until(is_drafted)
    return f"{len(changed):,} files, {time.monotonic() - started:.1f} s, {peak}"


def measure(root: Path, lines: list[str], suffix: str) -> list[str]:
    editor, first, peak = start(root)
    editor.close()
    editor, again, _ = start(root)
    stored = sum(file.stat().st_size for file in Path(os.environ["XDG_CACHE_HOME"]).rglob("*.segment"))
    figures, times = [f"{first:.1f} s", str(peak), f"{stored // 10**6} MB", f"{again:.1f} s"], list[float]()
    for top in range(0, 12_000, 1500):
        editor.open(f"small{top}{suffix}", lines[top : top + 1000], 500)
        times += editor.type(TYPED)
    figures.append(f"{statistics.median(times):.1f}, {statistics.quantiles(times, n=20)[-1]:.1f} ms")
    saves = [save_milliseconds(editor, root / f"saved{suffix}", lines[:300], f"zebra{n}") for n in range(9)]
    figures += [f"{statistics.median(saves):.0f} ms", switch(editor, root, suffix)]
    editor.open(f"whole{suffix}", lines, len(lines) // 2)
    figures.append(f"{editor.press('x')[1] / 1000:.2f} s, {statistics.median(editor.type(TYPED)):.1f} ms")
    editor.close()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="It holds 1.5 million lines or more, and is left as it is")
    parser.add_argument("--suffix", default=".py")
    parser.add_argument("--lines", type=int, nargs="+", default=SIZES)
    options = parser.parse_args()
    files = sorted(options.folder.rglob(f"*{options.suffix}"))
    random.Random(0).shuffle(files)
    print("| Lines | First index | Peak memory | On disk | Restart | A keystroke | A save | A switch | One file |")
    for size in options.lines:
        with tempfile.TemporaryDirectory() as folder:
            os.environ |= {"PACENOTE_CONFIG": f"{folder}/absent.toml", "XDG_DATA_HOME": folder}
            os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
            lines = gather(files, Path(folder, "project"), size)
            figures = measure(Path(folder, "project"), lines, options.suffix)
            print("|", " | ".join([f"{size:,}", *figures]), "|", flush=True)


if __name__ == "__main__":
    main()
