"""Runs the pipeline's commands in this process, in a real git repository."""

import json
import os
from dataclasses import dataclass
from functools import cache

import typer.testing
from typer.testing import CliRunner

from pacenote.cli.main import app
from support.agent import git, write

# Or each call would build the parsers of all the commands anew.
typer.testing._get_command = cache(typer.main.get_command)


@dataclass
class Ran:
    code: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode().replace(os.linesep, "\n")

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


def pacenote(*arguments, given=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=given, catch_exceptions=False)
    return Ran(result.exit_code, result.stdout_bytes, result.stderr)


def commit(project, files, message="A change"):
    """None deletes a file. Gives the SHA."""
    write(project, {name: content for name, content in files.items() if content is not None})
    for name in (name for name, content in files.items() if content is None):
        (project / name).unlink()
    git(project, "add", "--all")
    git(project, "commit", "--quiet", "--allow-empty", "--message", message)
    return git(project, "rev-parse", "HEAD").strip()


def finding(file="a.py", line=1, **fields):
    usual = {"severity": "major", "category": "bug", "confidence": "high", "explanation": "It is wrong."}
    return {"file": file, "line": line, "title": f"A fault in line {line}", "suggestion": ""} | usual | fields


def findings(*each):
    return [json.dumps({"findings": each})]


def system_of(asked):
    return asked.body["messages"][0]["content"]
