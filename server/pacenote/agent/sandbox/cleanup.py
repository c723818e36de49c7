"""Clears up after a sandbox. It is a process of its own, so that it does so even if Pacenote is killed.

Its arguments are the placeholder folder, the file for the quarantine's baseline, and scratch folders. For each line of
input it makes sure that the placeholder exists, and answers with a line. When its input ends, it runs the quarantine if
there is a baseline, and removes the rest. It imports nothing of Pacenote's, to start quickly.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

MARK = 1_000_000_000  # as its time, this tells a placeholder from a folder of the user's

if sys.platform == "linux":
    import fcntl

    def main(placeholder: Path, baseline: Path, *scratch: Path) -> None:
        held = None
        with suppress(BrokenPipeError):
            for _ in sys.stdin:
                last, held = held, hold(placeholder)
                if last is not None:
                    os.close(last)
                print(flush=True)
        if baseline.exists():
            subprocess.run([sys.executable, "-P", "-m", "pacenote.agent.sandbox.quarantine", baseline], check=False)
        with suppress(OSError):
            if held is not None and os.fstat(held).st_mtime == MARK:
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)  # fails while another run needs it
                placeholder.rmdir()
        # Not shutil, which gives up on deep folders and on those that a command has locked.
        subprocess.run(["chmod", "-R", "u+rwx", *scratch], check=False)
        subprocess.run(["rm", "-rf", *scratch], check=False)

    def hold(placeholder: Path) -> int | None:
        """Makes and opens the placeholder, with a lock that all runs in the workspace share."""
        with suppress(OSError):
            placeholder.mkdir()
            os.utime(placeholder, (MARK, MARK))
        try:
            held = os.open(placeholder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            fcntl.flock(held, fcntl.LOCK_SH)
        except OSError:
            return None
        return held if os.fstat(held).st_nlink else hold(placeholder)  # another run has just removed it

    if __name__ == "__main__":
        main(*map(Path, sys.argv[1:]))
