"""Turns a model's growing answer into pieces of inert Markdown, for a client that can only append."""

from pacenote import inert


class MarkdownStream:
    def __init__(self) -> None:
        self._text = self._sent = ""

    def more(self, text: str) -> str:
        """`text` is all of the answer so far. It starts again if the request was retried."""
        ending = "" if text.startswith(self._text) else self.rest(None)
        self._text, last = text, text.rpartition("\n")[2]
        is_open = "`" in last or "<" in last or last.lstrip().startswith("~")  # it may yet be a fence, code or a tag
        settled = text[: len(text) - len(last if is_open else last.rpartition(" ")[2])].rstrip()
        *_, block = inert.blocks(settled)
        if block.info is not None:  # its fence has to be longer than any run of ticks that is yet to come
            settled = "\n".join(settled.split("\n")[: block.rows.start]).rstrip()
        return ending + self._beyond(inert.markdown(settled))

    def rest(self, text: str | None) -> str:
        """Ends the answer, whose whole `text` may be known."""
        whole = inert.markdown(self._text if text is None else text)
        rest = (
            self._beyond(whole) if whole.startswith(self._sent) else f"\n\n{whole}" * (not self._sent.startswith(whole))
        )
        ending = f"{rest}\n\n" if rest or self._sent else ""
        self._text = self._sent = ""
        return ending

    def _beyond(self, drawn: str) -> str:
        if not drawn.startswith(self._sent):
            return ""
        piece, self._sent = drawn[len(self._sent) :], drawn
        return piece
