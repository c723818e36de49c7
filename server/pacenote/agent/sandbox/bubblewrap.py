"""The sandbox on Linux. A command sees the system, toolchains and the workspace, and can write only to the last."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pacenote import programs
from pacenote.agent import commands
from pacenote.agent.process import Process, start_process, through_a_shell
from pacenote.agent.sandbox import environment, limits
from pacenote.agent.sandbox.overlay import Mounter, Overlay
from pacenote.agent.sandbox.repository import Repositories
from pacenote.agent.sandbox.survey import Survey, outermost
from pacenote.children import Child
from pacenote.config.schema import AgentSettings
from pacenote.errors import ActionError
from pacenote.workspace.files import Files

ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session")
MOUNTERS: Sequence[Mounter] = ("bubblewrap", "unshare")
CLEANUP = Path(__file__).with_name("cleanup.py")
GIT_STAND_IN, STAND_INS = Path(__file__).with_name("git.sh"), "/run/pacenote"
MOST_MOUNTS = 1500  # bubblewrap takes 9,000 arguments
WATCHED = ".vscode"  # VS Code acts on a new one at once, before it could be taken away again


def why_missing() -> str:
    """Says why there is no sandbox and how to get one, or returns "" if there is one."""
    if sys.platform != "linux":
        return "There is no sandbox on this system."
    if (program := programs.find_helper("bwrap")) is None:
        return "There is no sandbox. For one, install the package bubblewrap."
    trial = [program, *ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "--perms", "0", "--tmpfs", "/tmp", "true"]
    try:
        subprocess.run(
            trial, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=True, env=programs.for_helpers()
        )
    except (OSError, subprocess.SubprocessError) as error:
        cause = " ".join((getattr(error, "stderr", None) or b"").decode(errors="replace").split()) or error
        return f"There is no sandbox, as bubblewrap cannot start ({cause}). It needs user namespaces, and version 0.5."
    return ""


@dataclass(frozen=True)
class WorkspaceMount:
    """Where the sandbox mounts the workspace. A copy can go at its original's path, for editable installs."""

    root: Path
    borrowed: Sequence[Path] = ()  # folders of the original, such as node_modules, to be read in place
    hidden: Sequence[Path] = ()  # within those, or anywhere else


class Sandbox:
    def __init__(self, files: Files, settings: AgentSettings, mount: WorkspaceMount, run: Path | None = None) -> None:
        """Large scratch files go in the folder of the `run`, since the temporary folder may lie in memory."""
        self._files = files
        self._settings = settings
        self._mount = mount
        self._program = programs.find_helper("bwrap") or "bwrap"
        self._toolchains = environment.toolchains(mount.root, settings.readable)
        shown = [*map(Path, environment.SYSTEM.split()), *self._toolchains, *mount.borrowed]
        visible = [path for path in mount.hidden if any(map(path.is_relative_to, shown)) and path.exists()]
        self._hidden = outermost(visible)
        self._scratch = Path(tempfile.mkdtemp(prefix="pacenote-"))
        self._large_files = Path(tempfile.mkdtemp(prefix="sandbox-", dir=run or self._scratch))
        self.baseline_file = self._scratch / "baseline"
        paths = files.root / WATCHED, self.baseline_file, self._scratch, self._large_files
        self._cleanup = subprocess.Popen(  # not a `Child`, which asyncio may kill on its way out
            [sys.executable, "-I", "-S", CLEANUP, *paths],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=programs.for_helpers(environment.keyless()),
            start_new_session=True,
        )
        self._temporary = self._scratch / "tmp"
        self._temporary.mkdir()
        Path(shutil.copyfile(GIT_STAND_IN, self._scratch / "git")).chmod(0o700)
        self._bound: dict[Path, str] = {}
        self._repositories = Repositories(files, self._large_files)
        self._problems: dict[str, bool] = {}  # and whether each has been told
        self._watchers: set[asyncio.Task[None]] = set()
        self._network: Child | None = None
        self._joining: list[str] = []

    async def reserve(self) -> None:
        """Makes an empty `WATCHED` folder if there is none, since only what exists can be made read-only."""
        assert self._cleanup.stdin and self._cleanup.stdout
        self._cleanup.stdin.write(b"\n")
        await asyncio.to_thread(self._cleanup.stdout.readline)

    def overlay(self) -> Overlay | None:
        """Makes a new overlay, or returns None where none can be mounted on this workspace."""
        return self._mounter and Overlay(self._files.root, self._large_files, self._mounter)

    def new_problems(self) -> list[str]:
        untold = [problem for problem, is_told in self._problems.items() if not is_told]
        self._problems = dict.fromkeys(self._problems, True)
        return untold

    async def start(self, prefix: list[str], command: str, env: Mapping[str, str]) -> Process:
        """The command's PATH is set only inside: what mounts the overlay runs outside, and looks up programs too."""
        path = f"{STAND_INS}:" * commands.moves_with_git(command) + env["PATH"]
        arguments = [*prefix, "--setenv", "PATH", path, *limits.limiting(self._settings), *through_a_shell(command)]
        process = await start_process(arguments, self._files.root, programs.for_helpers(env))
        self._watchers.add(watcher := asyncio.create_task(limits.watch(process, self._settings)))
        watcher.add_done_callback(self._watchers.discard)
        return process

    def prefix(
        self, survey: Survey, overlay: Overlay | None = None, frozen: Sequence[Path] = (), *, is_busy: bool = False
    ) -> list[str]:
        """Builds bubblewrap's arguments. While a job `is_busy` the old bindings stay: it could swap in a link."""

        def seen(path: Path) -> Path:
            return mount.root / path.relative_to(root) if path.is_relative_to(root) else path

        root, mount, home = self._files.root, self._mount, Path.home()
        if not is_busy:
            self._bound = self._bindings(survey)
        # In an overlay no folder can be renamed anyway, and one that is bound would be written past it.
        bound = {path: how for path, how in self._bound.items() if not overlay or how != "--bind"}
        bound |= {path: "--ro-bind" for path in frozen if path.resolve() == path}
        mirrors = self._repositories.mirrors([path for path in self._bound if path.name == ".git"], survey)
        self._problems = dict.fromkeys(mirrors.problems, False) | self._problems
        hidden = outermost([*survey.hidden, *mirrors.hidden])
        if sum(map(len, (bound, hidden, mirrors.mounts, mount.borrowed, self._hidden))) > MOST_MOUNTS:
            raise ActionError(f"The sandbox hides or protects at most {MOST_MOUNTS:,} paths. Exclude whole folders.")
        self._check_temporary([mount.root, home, *self._toolchains])
        launcher, workspace = overlay.mounting(mount.root) if overlay else ([], ["--bind", str(root), str(mount.root)])
        mounts: list[Iterable[str | Path]] = [
            *(("--ro-bind-try", folder, folder) for folder in environment.SYSTEM.split()),
            *(_hiding(path, path) for path in map(Path, environment.SYSTEM_SECRETS.split()) if _is_real(path)),
            ("--proc", "/proc", "--dev", "/dev", "--bind", self._temporary, "/tmp"),
            ("--ro-bind", self._scratch / "git", f"{STAND_INS}/git"),
            ("--tmpfs", home) if home != home.parent else (),
            *(("--ro-bind", folder, folder) for folder in self._toolchains),
            workspace,
            *((how, path, seen(path)) for path, how in sorted(bound.items())),
            *(("--ro-bind", folder, folder) for folder in mount.borrowed),
            *(("--ro-bind", source, seen(path)) for source, path in mirrors.mounts),
            *(_hiding(path, seen(path)) for path in (*hidden, *self._hidden)),
            ("--chdir", mount.root, "--setenv", "TMPDIR", "/tmp", "--setenv", "XDG_CACHE_HOME", "/tmp/.cache"),
        ]
        sharing = ["--share-net"] if self._joining else []
        options = [*ISOLATION, *sharing, *(str(word) for each in mounts for word in each)]
        return [*self._joining, *launcher, self._program, *options]

    async def share_network(self) -> None:
        """Gives later commands one shared loopback, so that one can reach a server that another started."""
        nsenter = programs.find_helper("nsenter")
        if self._network or nsenter is None:
            return
        holder = ("--unshare-user", "--unshare-net", "--die-with-parent", "--info-fd", "1", "--dev-bind", "/", "/")
        command = [self._program, *holder, "/bin/sh", "-c", "echo up >&2; read line"]
        self._network = await Child.start(command, env=environment.keyless(), stderr=subprocess.STDOUT)
        with suppress(asyncio.IncompleteReadError):  # it could not start
            if pid := re.search(r'"child-pid": (\d+)', (await self._network.output.readuntil(b"up\n")).decode()):
                self._joining = [nsenter, f"--target={pid[1]}", "--user", "--net", "--preserve-credentials"]

    async def close(self) -> None:
        for watcher in self._watchers:
            watcher.cancel()
        if self._network:
            await self._network.end(grace=1)
        await asyncio.to_thread(self._cleanup.communicate)

    @cached_property
    def _mounter(self) -> Mounter | None:
        """Finds by trial what can mount an overlay. That depends on the kernel, bubblewrap and both file systems."""
        root = self._files.root
        if sys.platform != "linux" or (root.stat().st_uid, root.stat().st_gid) != (os.getuid(), os.getgid()):
            return None  # an overlay could not copy up files of another owner or group
        for mounter in MOUNTERS:
            overlay = Overlay(root, self._large_files, mounter)
            launcher, workspace = overlay.mounting(root)
            trial = [*launcher, self._program, *ISOLATION, "--ro-bind", "/", "/", *workspace, "test", "-w", str(root)]
            can_try = overlay.can_mark() and programs.find_helper(trial[0])
            ok = can_try and not subprocess.run(trial, capture_output=True, env=programs.for_helpers()).returncode
            overlay.discard()
            if ok:
                return mounter
        return None

    def _bindings(self, survey: Survey) -> dict[Path, str]:
        """Binds protected paths read-only, and mounts the folders above so that no rename can escape a rule."""
        root = self._files.root
        protected = [path for path, target in survey.protected.items() if not target]
        above = {
            folder for path in (*survey.protected, *survey.hidden) for folder in path.parents if root in folder.parents
        }
        writable = {folder: "--bind" for folder in above if not self._files.is_protected(folder)}
        return writable | dict.fromkeys(protected, "--ro-bind")

    def _check_temporary(self, mounted: list[Path]) -> None:
        """Refuses a link that a command left in /tmp, since bubblewrap would follow it to make a mount point."""
        for path in (path for path in mounted if path.is_relative_to("/tmp")):
            place = self._temporary / path.relative_to("/tmp")
            if any(map(os.path.islink, (each for each in (place, *place.parents) if self._temporary in each.parents))):
                raise ActionError("A command has put a link in place of the sandbox's own folders, so no more can run.")


def _is_real(path: Path) -> bool:
    return path.exists() and not path.is_symlink()


def _hiding(path: Path, place: Path) -> tuple[str | Path, ...]:
    """Returns a mount that cannot be opened. An empty one might be taken for the real one, and be committed."""
    if path.is_dir():
        return "--perms", "0", "--tmpfs", place, "--remount-ro", place
    return "--ro-bind", os.devnull, place
