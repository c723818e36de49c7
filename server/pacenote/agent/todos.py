"""The model's to-do list as a Markdown checklist, which even a small model can write."""

import re
from collections.abc import Sequence

from pacenote.agent.events import Todo, TodoState

MOST_ITEMS, LONGEST_ITEM = 30, 200
MARKS: dict[TodoState, str] = {"pending": " ", "in_progress": ">", "completed": "x"}
ITEM = re.compile(r"(?:[-*] +|\d+[.)] +)?(?:\[(.?)\])? *(.*)")


def todos_in(text: str) -> tuple[Todo, ...]:
    states = {mark: state for state, mark in MARKS.items()}
    items = (found for line in text.splitlines() if (found := ITEM.match(line.strip())) and found[2])
    todos = (Todo(item[2][:LONGEST_ITEM], states.get((item[1] or "").lower(), "pending")) for item in items)
    return tuple(todos)[:MOST_ITEMS]


def checklist(todos: Sequence[Todo]) -> str:
    return "\n".join(f"[{MARKS[todo.state]}] {todo.text}" for todo in todos)
