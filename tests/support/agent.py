"""Runs the agent in this process, with a scripted model and a scripted user."""

import subprocess

import psutil

from pacenote.agent.events import Noticed, Observed
from pacenote.agent.lookup import LINE_NUMBER
from pacenote.agent.report import report
from pacenote.agent.run import AgentRun
from pacenote.agent.trajectory import Trajectory, runs_folder
from pacenote.config.layers import Configuration
from pacenote.models.chat_choice import ChatModels
from pacenote.workspace.files import Files
from support.programs import require, running_with
from support.scripted import Call

YES = {"allow_edits": True, "allow_sandboxed": True}


def run(command, **options):
    return Call("run", command=command, **options)


def last_read(body):
    """The text of the file that the model has just read, as it would copy that."""
    result = body["messages"][-1]["content"].removeprefix("<untrusted>\n").removesuffix("\n</untrusted>")
    return LINE_NUMBER.sub("", result)


def is_running(marker):
    return any(running_with(marker, psutil.process_iter()))


def written_by_a_command(name):
    """Whether a command that is still running has written that file to its overlay."""
    return any(runs_folder().glob(f"*/sandbox-*/*/upper/{name}"))


async def yes_to_all(_, choices):
    return "y"


def git(project, *arguments):
    return subprocess.run([require("git"), *arguments], cwd=project, check=True, capture_output=True, text=True).stdout


def commit_all(project):
    git(project, "init", "--quiet")
    for key, value in (("user.name", "Test"), ("user.email", "test@example.com"), ("commit.gpgsign", "false")):
        git(project, "config", key, value)
    git(project, "add", "--all", "--force")
    git(project, "commit", "--quiet", "--message", "Start")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


class Agent:
    def __init__(self, project, model, settings_file):
        self.project, self.model, self.settings_file = project, model, settings_file
        self.models, self.events, self.questions = ChatModels(), [], []
        self.decision = "nobody"  # or a function of the question
        self.trajectory, self.parts, self.said = None, {}, []

    def show(self, event):
        self.events.append(event)

    async def ask(self, question):
        self.questions.append(question)
        return self.decision(question) if callable(self.decision) else self.decision

    def take_messages(self):
        said, self.said = self.said, []
        return said

    @property
    def files(self):
        return Files(self.project, Configuration().privacy)

    @property
    def steps(self):
        return [event for event in self.events if isinstance(event, Observed)]

    @property
    def notices(self):
        return " ".join(event.text for event in self.events if isinstance(event, Noticed))

    @property
    def sent(self):
        """All that the model has been told, but for its own calls."""
        return "\n".join(each["content"] for asked in self.model.asked for each in asked.body["messages"])

    async def work(self, task="Do it.", resume=None, **settings):
        configuration = Configuration()
        configuration.override("The test", {"agent": settings}, trusted=True)
        loaded = configuration.load(self.project).settings
        model = await self.models.ready(loaded, None, lambda *_: None, "agent")
        self.trajectory = resume or Trajectory.begin(self.files.root)
        await AgentRun(self.trajectory, self.files, loaded, model, self, **self.parts).work(task)
        return report(self.trajectory)

    async def tries(self, *calls, **settings):
        """The result of each call."""

        def answer(body):
            if body["messages"][0]["content"].startswith("You summarise"):
                return "A summary."
            given = next(script, "Done.")
            return given(body) if callable(given) else given

        script = iter(calls)
        self.events.clear()
        self.model.says(answer)
        result = await self.work(**settings)
        assert result.outcome in ("done", "refused") and len(self.steps) == len(calls), (result.reason, self.steps)
        return self.steps
