"""Runs the steps that chat offers: /review, and /test --mutation."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from pacenote import inert
from pacenote.chat.conversation import Conversation
from pacenote.chat.frontend import StepResult
from pacenote.chat.proposal import FileProposal, Proposal
from pacenote.chat.slash import UserMessage
from pacenote.config.schema import Settings
from pacenote.errors import ActionError
from pacenote.models.chat_model import ChatModel
from pacenote.pipeline import guidance
from pacenote.pipeline.patches.result import PatchResult
from pacenote.pipeline.repository import lines_in
from pacenote.pipeline.review import change_set
from pacenote.pipeline.review.change_set import ChangeSet
from pacenote.pipeline.review.diffs import FileDiff
from pacenote.pipeline.review.reviewer import Review, review
from pacenote.pipeline.step import Step
from pacenote.pipeline.testing.writer import write_tests
from pacenote.workspace import git
from pacenote.workspace.texts import WorkingTexts


async def run_step(
    message: UserMessage,
    conversation: Conversation,
    settings: Settings,
    connect: Callable[[], Awaitable[ChatModel]],
    on_progress: Callable[[str], None],
    on_review: Callable[[Path, Review], None] = lambda *_: None,
) -> StepResult:
    step = Step(settings, connect, on_progress)
    if message.command.name == "review":
        result = await _review(message.words, conversation, step)
        on_review(conversation.files.root, result)
        markdown, proposal = result.markdown(), None
    else:
        markdown, proposal = await _tests(message.words, conversation, step)
    return StepResult(markdown, step.notices, step.model_name, step.budget.spent, proposal)


async def _review(base: str, conversation: Conversation, step: Step) -> Review:
    """Reviews the working tree's changes, or the selection if there are none."""
    files, selection, found = conversation.files, conversation.selection, ChangeSet("the uncommitted changes")
    git_folder = await asyncio.to_thread(git.ask, files.root, "rev-parse", "--git-dir")
    if base or git_folder:
        found = await change_set.of_working_tree(files, base or None)
    if found.is_empty and selection and not base:
        lines, rows = list(selection.document().lines), selection.rows
        diff = FileDiff(selection.name, selection.name, lines[: rows.start] + lines[rows.stop :], lines)
        found = ChangeSet(f"lines {rows.start + 1}-{rows.stop} of {selection.name}", files=[diff])
        found.texts = await WorkingTexts.of(files)
    step.pages = await guidance.load(files, found.base, step.notice)
    return await review(step, found)


async def _tests(wishes: str, conversation: Conversation, step: Step) -> tuple[str, Proposal | None]:
    files, selection, result = conversation.files, conversation.selection, PatchResult("tests")
    if selection is None:
        raise ActionError("/test needs some code. Name a file, or select lines.")
    step.pages = await guidance.load(files, None, step.notice)
    changes = await write_tests(step, files, files.name_of(files.resolve(selection.name)), wishes, result)
    new = (FileProposal(files, each.name, lines_in(each.after.content)) for each in changes if each.after)
    return inert.markdown(result.reason), next(new, None)
