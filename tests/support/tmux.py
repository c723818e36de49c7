"""A real terminal."""

import os
import subprocess
import sysconfig

from support.programs import eventually, require


class Tmux:
    def __init__(self, folder, socket):
        self.folder, self.command = folder, [require("tmux"), "-u", "-f", os.devnull, "-S", socket]

    def __call__(self, *arguments):
        env = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
        env = {name: value for name, value in env.items() if name not in ("COLUMNS", "LINES")}  # pytest's own
        command = [*self.command, *arguments]
        return subprocess.run(command, cwd=self.folder, env=env, capture_output=True, encoding="utf-8").stdout

    def screen(self):
        return self("capture-pane", "-p", "-J")

    def shows(self, text):
        return eventually(lambda: text in self.screen(), state=self.screen)

    def answer(self, prompt, keys):
        """Once the prompt is the last thing on the screen, with nothing typed after it."""

        def is_waiting():
            last = self.screen().rstrip().rpartition("\n")[2]
            return prompt in last and last.endswith((":", ">"))

        eventually(is_waiting, state=self.screen)
        before = self.screen()
        self("send-keys", *(["-l", keys, ";", "send-keys"] if keys else []), "Enter")
        eventually(lambda: self.screen() != before or not keys, state=self.screen)
