"""What a real `pacenote lsp` costs as a project grows, and as one file does. Drafts are on, and there is no model."""

import argparse
import os
import random
import statistics
import tempfile
import time
from pathlib import Path

from latency import TYPED, Editor
from wire import cpu_milliseconds, megabytes

SIZES = (15_000, 150_000, 1_500_000)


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


def typing(editor: Editor, name: str, lines: list[str]) -> list[str]:
    editor.open(name, lines, len(lines) // 2)
    first, times = editor.press("x")[1], editor.type(TYPED)
    return [f"{first:,.0f} ms", f"{statistics.median(times):.1f} ms"]


def measure(root: Path, lines: list[str], suffix: str) -> list[str]:
    started, editor = time.monotonic(), Editor(root, "none")
    while editor.is_indexing():
        time.sleep(0.05)
    figures = [f"{time.monotonic() - started:.1f} s", f"{megabytes(editor.processes(), 'VmHWM'):,} MB"]
    figures.append(typing(editor, f"small{suffix}", lines[:1000])[1])
    spent = cpu_milliseconds(editor.processes())
    editor.notify("textDocument/didSave", {"textDocument": {"uri": (root / f"small{suffix}").as_uri()}})
    time.sleep(3)
    figures.append(f"{cpu_milliseconds(editor.processes()) - spent:,.0f} ms")
    figures += typing(editor, f"whole{suffix}", lines)
    editor.close()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="It holds 1.5 million lines or more, and is left as it is")
    parser.add_argument("--suffix", default=".py")
    options = parser.parse_args()
    files = sorted(options.folder.rglob(f"*{options.suffix}"))
    random.Random(0).shuffle(files)
    print("| Lines | First index | Peak memory | A keystroke | CPU for a save | One file: first reply | A keystroke |")
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            os.environ |= {"PACENOTE_CONFIG": f"{folder}/absent.toml", "XDG_DATA_HOME": folder}
            lines = gather(files, Path(folder, "project"), size)
            figures = measure(Path(folder, "project"), lines, options.suffix)
            print("|", " | ".join([f"{size:,}", *figures]), "|", flush=True)


if __name__ == "__main__":
    main()
