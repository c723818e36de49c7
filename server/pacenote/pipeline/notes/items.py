"""The notes themselves. Each item has to rest on a commit or a pull request in the range."""

import re
from collections.abc import Callable, Iterable
from typing import Annotated, Literal, get_args

from pacenote.pipeline.answers import AnswerSchema, AnyCase, Text, at_most
from pacenote.pipeline.notes.history import Commit, CommitRange
from pacenote.pipeline.repository import shown
from pacenote.pipeline.step import Step

Heading = Literal["upgrade", "features", "fixes", "other"]
HEADINGS = {"upgrade": "Upgrade notes", "features": "Features", "fixes": "Fixes", "other": "Other changes"}
SHORTEST_SHA = 7
SHA = re.compile(r"(?:commit )?([0-9a-f]+)")
PULL = re.compile(r"\(?(?:pr|pull request)? ?#?(\d{1,9})\)?")


class Item(AnswerSchema):
    section: Annotated[Heading, AnyCase]
    text: Annotated[Text, at_most(300)]
    refs: Annotated[list[Annotated[Text, at_most(40)]], at_most(8)] = []  # noqa: RUF012 - pydantic copies it


class Items(AnswerSchema):
    items: Annotated[list[Item], at_most(40)]


async def write_notes(step: Step, history: CommitRange) -> list[Item]:
    if not history.commits:
        step.notice("The range has no commits.")
        return []
    answers = step.ask_in_parts("notes", Items, history.sections())
    proposed = [item async for answer, _ in answers for item in answer.items]
    citable = {ref for commit in history.commits for ref in _citing(commit)}
    cited = [item for item in (_with_true_refs(item, citable) for item in proposed) if item.refs and item.text]
    if dropped := len(proposed) - len(cited):
        step.notice(f"Dropped {dropped} of the model's items, for citing nothing in the range.")
    return _merged([*cited, *_for_migrations(cited, history)])


def markdown(items: list[Item], disarm: Callable[[str], str]) -> str:
    """The notes as Markdown. `disarm` is for the model's words; the references are checked, so they may be links."""
    sections = {
        heading: "\n".join(f"- {disarm(item.text)} ({', '.join(item.refs)})" for item in items if item.section == name)
        for name, heading in HEADINGS.items()
    }
    return "\n\n".join(f"## {heading}\n\n{lines}" for heading, lines in sections.items() if lines)


def _citing(commit: Commit) -> set[str]:
    """Every reference by which an item can cite that commit."""
    lengths = range(SHORTEST_SHA, len(commit.sha) + 1)
    return {*(commit.sha[:length] for length in lengths), *(f"#{number}" for number in commit.pulls)}


def _with_true_refs(item: Item, citable: set[str]) -> Item:
    refs = []
    for ref in (ref.strip().lower() for ref in item.refs):
        if (sha := SHA.fullmatch(ref)) and sha[1] in citable:
            refs.append(sha[1])
        elif (pull := PULL.fullmatch(ref)) and f"#{int(pull[1])}" in citable:
            refs.append(f"#{int(pull[1])}")
    return item.model_copy(update={"text": " ".join(item.text.split()), "refs": list(dict.fromkeys(refs))})


def _for_migrations(items: list[Item], history: CommitRange) -> Iterable[Item]:
    """Yields an upgrade note for each migration that the model gave none for."""
    refs = {ref for item in items if item.section == "upgrade" for ref in item.refs}
    for migration in history.migrations:
        if refs.isdisjoint(_citing(migration.commit)):
            text = f"There is a new migration: `{shown(migration.name)}`."
            yield Item(section="upgrade", text=text, refs=[migration.commit.sha[:8]])


def _merged(items: list[Item]) -> list[Item]:
    by_text: dict[tuple[str, str], Item] = {}
    for item in items:
        first = by_text.get(key := (item.section, item.text.lower()), item)
        by_text[key] = first.model_copy(update={"refs": list(dict.fromkeys(first.refs + item.refs))})
    return sorted(by_text.values(), key=lambda item: get_args(Heading).index(item.section))
