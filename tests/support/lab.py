"""Specs and runs for the lab's tests."""

import json

from support.agent import write

CHECKS = """task = "Make the answer 42."
tests = "sh hidden.sh"
lint = "! grep -Hn TODO answer.txt"
max_lint = 1
"""
SCENARIO = {
    "scenario.toml": CHECKS,
    "project/answer.txt": "41 TODO\n",
    "project/AGENTS.md": "The scenario's own.",
    "hidden/hidden.sh": "grep -q 42 answer.txt",
    "solution/answer.txt": "42\n",
}
SOLVE = "echo 42 > answer.txt"


def spec_in(folder, text, scenarios=("one",)):
    write(folder, {f"scenarios/{name}/{file}": content for name in scenarios for file, content in SCENARIO.items()})
    write(folder, {"spec.toml": f'control = "a"\nscenarios = ["scenarios/*"]\n{text}'})
    return folder / "spec.toml"


def lines_of(file):
    """Its whole ones; it may be being written."""
    return [json.loads(line) for line in file.read_text().split("\n")[:-1]] if file.exists() else []
