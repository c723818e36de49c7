"""What the agent's guards and its record of changes add to a command. The model plays no part.

python benchmarks/commands.py FOLDER
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

from pacenote.agent.journal import Journal
from pacenote.agent.sandbox.bubblewrap import Guise, why_missing
from pacenote.agent.shell import Shell
from pacenote.agent.trajectory import Trajectory
from pacenote.config.layers import Configuration
from pacenote.workspace.files import Files

REPEATS = 6


async def main(root: Path, scratch: Path) -> None:
    configuration = Configuration()
    files = Files(root, configuration.privacy)
    trajectory = Trajectory.begin(files.root)
    trajectory.folder = scratch / "run"
    trajectory.folder.mkdir()
    journal = Journal(files, trajectory, print)
    shell = Shell(files, configuration.load(root).settings, trajectory.folder, Guise(files.root))
    seconds = []
    try:
        for _ in range(REPEATS):
            started = time.perf_counter()
            async with journal.watching():
                job = await shell.start("true", outside=False, background=False)
                await job.process.wait(60)
                await job.process.end("timed out")
                await shell.sweep()
            seconds.append(time.perf_counter() - started)
            assert job.process.is_well, await shell.output_of(job)
    finally:
        await shell.close()
    later = statistics.median(seconds[1:])
    print(f"{len(files.listed()):,} files: {seconds[0]:.1f} s for the first command, {later:.2f} s for a later one")


if __name__ == "__main__":
    if len(sys.argv) != 2 or why_missing():
        sys.exit(why_missing() or __doc__)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(sys.argv[1]), Path(folder)))
