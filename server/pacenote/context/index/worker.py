"""The process that reads and parses a project, so that it never holds the language server's GIL.

It answers each job with updates, and exits when its standard input closes.
"""

import os
import pickle
import signal
import sys

from pacenote.context.index.messages import HEADER_BYTES, IndexUpdate, framed
from pacenote.context.index.refresh import Refresh
from pacenote.workspace.exclusions import Exclusions


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.nice(10)  # the engine and the editor come first
    exclusions = Exclusions()
    while header := sys.stdin.buffer.read(HEADER_BYTES):
        Refresh(pickle.loads(sys.stdin.buffer.read(int.from_bytes(header))), exclusions, _send).run()


def _send(update: IndexUpdate) -> None:
    sys.stdout.buffer.write(framed(update))
    sys.stdout.buffer.flush()
