"""From starting the process to the reply to `initialize`: Pacenote and a bare pygls server, in turn."""

import argparse
import statistics
import sys
import sysconfig
import time
from pathlib import Path

from wire import Connection

BARE = "from pygls.lsp.server import LanguageServer; LanguageServer('bare', '1').start_io()"
COMMANDS = {
    "pygls": [sys.executable, "-P", "-c", BARE],
    "Pacenote": [str(Path(sysconfig.get_path("scripts"), "pacenote")), "lsp"],
}


def seconds_to_answer(command: list[str]) -> float:
    started, server = time.perf_counter(), Connection(command)
    server.request("initialize", {"processId": None, "rootUri": Path.cwd().as_uri(), "capabilities": {}})
    seconds = time.perf_counter() - started
    server.close()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    rounds = [[seconds_to_answer(each) for each in COMMANDS.values()] for _ in range(parser.parse_args().rounds)]
    for name, times in zip(COMMANDS, zip(*rounds, strict=True), strict=True):
        print(f"{name}: median {1000 * statistics.median(times):,.0f} ms")
    low, middle, high = statistics.quantiles(ours / bare for bare, ours in rounds)
    print(f"Pacenote takes {middle:.2f} times as long; the quartiles are {low:.2f} and {high:.2f}")


if __name__ == "__main__":
    main()
