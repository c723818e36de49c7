"""One chat, as a client with a view of its own sees it through a real server."""

from support.programs import eventually

OWN_VIEW = {"experimental": {"pacenote": {"chat": True}}}


class Chat:
    def __init__(self, client, **params):
        self.client, self.start = client, len(client.heard("pacenote/chatChanged"))
        self.id = client.request("pacenote/chatOpen", params)["chat"]
        eventually(lambda: self.changes)

    @classmethod
    def about(cls, client, uri, first, stop):
        span = {"start": {"line": first, "character": 0}, "end": {"line": stop, "character": 0}}
        return cls(client, textDocument={"uri": uri}, range=span)

    @property
    def changes(self):
        return [each for each in self.client.heard("pacenote/chatChanged")[self.start :] if each["chat"] == self.id]

    @property
    def entries(self):
        return list({entry["index"]: entry for change in self.changes for entry in change["entries"]}.values())

    @property
    def text(self):
        return "\n".join(entry["markdown"] for entry in self.entries)

    @property
    def actions(self):
        return {action["name"]: action["id"] for entry in self.entries for action in entry["actions"]}

    def send(self, method, **params):
        return self.client.reply(self.client.send(f"pacenote/chat{method}", {"chat": self.id} | params))

    def shows(self, text):
        return eventually(lambda: text in self.text, state=lambda: self.text)

    def rests_on(self, text):
        return eventually(lambda: text in self.text and not self.changes[-1]["status"], state=lambda: self.text)

    def say(self, text, answer):
        self.send("Say", text=text)
        self.rests_on(answer)

    def act(self, name):
        self.send("Act", action=eventually(lambda: self.actions.get(name), state=lambda: self.text))

    def close(self):
        """Listing waits until a closed chat is stored."""
        self.send("Close")
        return self.client.request("pacenote/chats", {})["chats"]
