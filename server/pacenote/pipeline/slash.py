"""The steps that chat offers: /review, and /test --mutation."""

from dataclasses import dataclass

from pacenote import inert
from pacenote.chat.conversation import Conversation
from pacenote.chat.proposal import FileProposal, Proposal
from pacenote.chat.slash import UserMessage
from pacenote.errors import ActionError
from pacenote.pipeline import guidance
from pacenote.pipeline.patches.result import PatchResult
from pacenote.pipeline.readable import lines_in
from pacenote.pipeline.review import change_set
from pacenote.pipeline.review.change_set import ChangeSet
from pacenote.pipeline.review.diffs import FileDiff
from pacenote.pipeline.review.reviewer import Review, review
from pacenote.pipeline.step import Step
from pacenote.pipeline.testing.writer import write_tests
from pacenote.workspace import git


@dataclass(frozen=True)
class StepReply:
    markdown: str  # inert
    proposal: Proposal | None = None
    review: Review | None = None


async def carry_out(request: UserMessage, conversation: Conversation, step: Step) -> StepReply:
    return await (_review if request.command.name == "review" else _tests)(request.words, conversation, step)


async def _review(base: str, conversation: Conversation, step: Step) -> StepReply:
    """With no change to review, it takes the selection."""
    files, selection, found = conversation.files, conversation.selection, ChangeSet("the uncommitted changes")
    if base or git.ask(files.root, "rev-parse", "--git-dir"):
        found = await change_set.of_working_tree(files, base or None)
    if found.is_empty and selection and not base:
        lines, rows = list(selection.document().lines), selection.rows
        diff = FileDiff(selection.name, selection.name, lines[: rows.start] + lines[rows.stop :], lines)
        found = ChangeSet(f"lines {rows.start + 1}-{rows.stop} of {selection.name}", files=[diff])
    step.pages = await guidance.load(files, found.base, step.notice)
    result = await review(step, found)
    return StepReply(result.markdown(), review=result)


async def _tests(wishes: str, conversation: Conversation, step: Step) -> StepReply:
    files, selection, result = conversation.files, conversation.selection, PatchResult("tests")
    if selection is None:
        raise ActionError("/test needs some code. Name a file, or select lines.")
    step.pages = await guidance.load(files, None, step.notice)
    changes = await write_tests(step, files, files.name_of(files.resolve(selection.name)), wishes, result)
    new = (FileProposal(files, each.name, lines_in(each.after.content)) for each in changes if each.after)
    return StepReply(inert.markdown(result.reason), next(new, None))
