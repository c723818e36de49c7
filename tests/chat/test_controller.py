"""The chat controller, driven by a front end that is neither an editor nor a terminal."""

import pytest

from pacenote.chat.controller import ChatController
from pacenote.chat.conversation import Conversation
from pacenote.chat.selection import FileBuffer, Selection
from pacenote.config.layers import Configuration
from pacenote.errors import ActionError
from pacenote.pipeline.commands import COMMANDS
from support.agent import write, yes_to_all
from support.scripted import Call


class Recording:
    def __init__(self, watcher):
        self.watcher, self.offer, self.proposals = watcher, None, []

    async def stream(self, generate):
        return await generate(len)

    async def offer_proposal(self, proposal):
        self.proposals.append(proposal)

    def offer_brief(self, brief):
        self.offer = brief

    def show_report(self, report):
        self.offer = report

    def withdraw_offer(self):
        self.offer = None


@pytest.fixture
def controller(agent, model, settings_file):
    async def no_index(_):
        return None

    write(agent.project, {"a.py": "total = 0\n"})
    settings_file.write_text(model.settings(extra='tool_calls = "native"'))
    files, agent.decision = agent.files, "yes"
    return ChatController(
        Conversation(files, Selection(FileBuffer(files, "a.py"), range(1), "a.py"), COMMANDS),
        Recording(agent),
        settings=lambda: Configuration().load(agent.project).settings,
        model=lambda settings, purpose: agent.models.ready(settings, None, print, purpose),
        index=no_index,
        run_step=None,
    )


async def say(controller, text):
    await controller.answer(controller.parse(text))


async def test_a_new_proposal_rejects_what_is_open_of_the_last(controller, model):
    model.says("```python edit\ntotal = 1\n```", "```python edit\ntotal = 2\n```")
    await say(controller, "Start at one")
    await say(controller, "No, at two")
    assert [hunk.state for each in controller.frontend.proposals for hunk in each.hunks] == ["rejected", "open"]


async def test_from_a_brief_to_a_run_its_follow_up_and_its_undoing(controller, model, project):
    model.says(Call("write_file", path="b.py", content="b = 1\n"), "Written.", "Nothing more.")
    await say(controller, "/agent add b.py")
    await controller.start_agent(controller.frontend.offer)
    first = controller.frontend.offer
    await say(controller, "Anything else?")
    assert (controller.frontend.offer.run, controller.frontend.offer.summary) == (first.run, "Nothing more.")
    assert (await controller.undo(yes_to_all)).removed == ["b.py"]
    await controller.redo()
    assert (project / "b.py").read_text() == "b = 1\n"


async def test_an_untrusted_workspace_gets_no_step_and_no_agent(controller):
    controller.restricted = True
    with pytest.raises(ActionError, match="/review works only in a workspace that the editor trusts"):
        await say(controller, "/review")
    await say(controller, "/agent add b.py")
    with pytest.raises(ActionError, match="The agent works only in a workspace that the editor trusts"):
        await controller.start_agent(controller.frontend.offer)
    assert "add b.py" in controller.frontend.offer
