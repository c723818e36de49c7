"""Times `pacenote/nextEdit` on a real server, through one long series of unrelated changes in a project's Python files.

Each is in another file, picked in proportion to its size. After it the first few proposals are taken, in whichever
file. Nothing is saved, and there is no model.
"""

import argparse
import os
import random
import re
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from urllib.request import url2pathname

from wire import Connection, Json

CHANGES = {
    "a renamed function or class": (r"\b((?:def|class) \w+)", r"\1_2"),
    "a renamed variable": (r"^( +[a-z]\w+)(?= = )", r"\1_2"),
    "a new parameter": (r"^( *def [a-z]\w+\([\w, ]+)(?=\))", r"\1, extra"),
    "a new argument": (r"(\.\w+\(\w+)(?=\))", r"\1, strict=True"),
    "a changed string": (r'("[\w ]{8,})(?=")', r"\1!"),
    "a new line": (r"^( +)(return .*)", r"\1log(Path(__file__))\n\1\2"),
}
TAKEN = 4


class Editor:
    def __init__(self, server: Connection) -> None:
        self.server, self.texts, self._version = server, dict[str, list[str]](), 0

    def lines(self, uri: str) -> list[str]:
        if uri not in self.texts:
            text = Path(url2pathname(uri.removeprefix("file://"))).read_text()
            item = {"uri": uri, "languageId": "python", "version": 0, "text": text}
            self.server.notify("textDocument/didOpen", {"textDocument": item})
            self.texts[uri] = text.split("\n")
        return self.texts[uri]

    def apply(self, uri: str, edits: list[Json]) -> Json:
        """Gives the cursor. The files are taken to have no character that counts twice."""
        lines = self.lines(uri)
        for edit in reversed(edits):
            (top, left), (bottom, right) = (
                (end["line"], end["character"]) for end in map(edit["range"].get, ("start", "end"))
            )
            lines[top : bottom + 1] = (lines[top][:left] + edit["newText"] + lines[bottom][right:]).split("\n")
        self._version += 1
        changes = [{"range": edit["range"], "text": edit["newText"]} for edit in reversed(edits)]
        document = {"uri": uri, "version": self._version}
        self.server.notify("textDocument/didChange", {"textDocument": document, "contentChanges": changes})
        return {"textDocument": {"uri": uri}, "position": {"line": top, "character": len(lines[top])}}


def run(editor: Editor, files: list[Path], count: int) -> dict[str, list[float]]:
    chance, times = random.Random(0), defaultdict[str, list[float]](list)

    def timed(method: str, cursor: Json, *groups: str) -> Json:
        started = time.perf_counter()
        reply = editor.server.request(f"pacenote/{method}", cursor)
        for group in groups:
            times[group].append(1000 * (time.perf_counter() - started))
        return dict(reply)

    while len(times["every edit"]) < count:
        uri = chance.choices(files, [file.stat().st_size for file in files])[0].as_uri()
        kind, (pattern, replacement) = chance.choice(list(CHANGES.items()))
        lines = editor.lines(uri)
        if not (rows := [row for row, line in enumerate(lines) if re.search(pattern, line)]):
            continue
        row = chance.choice(rows)
        span = {"start": {"line": row, "character": 0}, "end": {"line": row, "character": len(lines[row])}}
        edits = [{"range": span, "newText": re.sub(pattern, replacement, lines[row], count=1)}]
        # The editors also ask when a file is entered.
        timed("nextEdit", {"textDocument": {"uri": uri}, "position": span["start"]}, "entering a file")
        time.sleep(0.1)
        for number in range(TAKEN):
            cursor = editor.apply(uri, edits)
            time.sleep(0.1)  # as between two keys
            reply = timed("nextEdit", cursor, kind, "every edit")
            uri, edits = reply.get("uri", uri), reply["edits"]
            if not edits:
                break
            if number == 0:
                timed("allNextEdits", cursor, "all the places of a change")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--requests", type=int, default=400)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {f"XDG_{kind}_HOME": folder for kind in ("DATA", "STATE", "CACHE")}
        os.environ["PACENOTE_CONFIG"] = f"{folder}/config.toml"
        server, root = Connection(), options.project.resolve()
        server.initialize(
            root, {"experimental": {"pacenote": {"editsInOtherFiles": True}}}, {"completion": {"model": "none"}}
        )
        while server.request("pacenote/status")["indexing"]:
            time.sleep(0.2)
        times = run(Editor(server), sorted(root.rglob("*.py")), options.requests)
        server.close()
    print("| After | Requests | Median, ms | 95th percentile, ms |")
    for kind, own in sorted(times.items()):
        print(f"| {kind} | {len(own)} | {statistics.median(own):.0f} | {statistics.quantiles(own, n=20)[-1]:.0f} |")


if __name__ == "__main__":
    main()
