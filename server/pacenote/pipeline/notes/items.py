"""The notes themselves. Each item has to rest on a commit or a pull request in the range."""

import re
from collections.abc import Callable, Iterable
from typing import Annotated, Literal, get_args

from pacenote.pipeline.answers import Answer, AnyCase, Text, at_most
from pacenote.pipeline.notes.history import History
from pacenote.pipeline.review.diffs import shown
from pacenote.pipeline.step import Step

Heading = Literal["upgrade", "features", "fixes", "other"]
HEADINGS = {"upgrade": "Upgrade notes", "features": "Features", "fixes": "Fixes", "other": "Other changes"}
SHA = re.compile(r"(?:commit )?([0-9a-f]{7,64})")
PULL = re.compile(r"\(?(?:pr|pull request)? ?#?(\d{1,9})\)?")


class Item(Answer):
    section: Annotated[Heading, AnyCase]
    text: Annotated[Text, at_most(300)]
    refs: Annotated[list[Annotated[Text, at_most(40)]], at_most(8)] = []  # noqa: RUF012 - pydantic copies it


class Items(Answer):
    items: Annotated[list[Item], at_most(40)]


async def write_notes(step: Step, history: History) -> list[Item]:
    if not history.commits:
        step.notice("The range has no commits.")
        return []
    proposed = [
        item async for answer, _ in step.ask_in_parts("notes", Items, history.sections()) for item in answer.items
    ]
    cited = [item for item in (_with_true_refs(item, history) for item in proposed) if item.refs and item.text]
    if dropped := len(proposed) - len(cited):
        step.notice(f"Dropped {dropped} of the model's items, for citing nothing in the range.")
    return _merged([*cited, *_for_migrations(cited, history)])


def markdown(items: list[Item], disarm: Callable[[str], str]) -> str:
    """`disarm` is for the model's words. The references have been checked, so they may become links."""
    sections = {
        heading: "\n".join(f"- {disarm(item.text)} ({', '.join(item.refs)})" for item in items if item.section == name)
        for name, heading in HEADINGS.items()
    }
    return "\n\n".join(f"## {heading}\n\n{lines}" for heading, lines in sections.items() if lines)


def _with_true_refs(item: Item, history: History) -> Item:
    refs = []
    for ref in (ref.strip().lower() for ref in item.refs):
        sha, pull = SHA.fullmatch(ref), PULL.fullmatch(ref)
        if sha and any(commit.sha.startswith(sha[1]) for commit in history.commits):
            refs.append(sha[1])
        elif pull and any(int(pull[1]) in commit.pulls for commit in history.commits):
            refs.append(f"#{int(pull[1])}")
    return item.model_copy(update={"text": " ".join(item.text.split()), "refs": list(dict.fromkeys(refs))})


def _for_migrations(items: list[Item], history: History) -> Iterable[Item]:
    """A migration is an upgrade note, whether or not the model saw that."""
    refs = [ref for item in items if item.section == "upgrade" for ref in item.refs]
    for migration in history.migrations:
        pulls = {f"#{number}" for each in history.commits if each.sha == migration.sha for number in each.pulls}
        if not any(migration.sha.startswith(ref) or ref in pulls for ref in refs):
            yield Item(
                section="upgrade",
                text=f"There is a new migration: `{shown(migration.name)}`.",
                refs=[migration.sha[:8]],
            )


def _merged(items: list[Item]) -> list[Item]:
    by_text: dict[tuple[str, str], Item] = {}
    for item in items:
        first = by_text.get(key := (item.section, item.text.lower()), item)
        by_text[key] = first.model_copy(update={"refs": list(dict.fromkeys(first.refs + item.refs))})
    return sorted(by_text.values(), key=lambda item: get_args(Heading).index(item.section))
