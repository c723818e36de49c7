"""The report on why this next edit, or why none."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from pacenote.completion.next_edit.proposal import Proposal


@dataclass(frozen=True)
class Explanation:
    """Its fields are those of `nextEdit` in `pacenote/explain`."""

    reason: str
    prompt: str = ""
    raw: str = ""
    rule: str = "none"
    place: str = ""
    confidence: float | None = None
    milliseconds: float = 0

    def about(self, proposal: Proposal | None, milliseconds: float) -> Self:
        timed = replace(self, milliseconds=round(milliseconds))
        if proposal is None:
            return timed
        place = f"{proposal.file.name}:{proposal.row + 1}"
        return replace(timed, rule=proposal.rule, place=place, confidence=round(proposal.chance, 2))

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        found = f"{self.place}, {self.confidence or 0:.0%} likely, in {self.milliseconds:,.0f} ms.\n" * bool(self.place)
        sections = {"Next edit": found + self.reason, "Next edit's prompt": self.prompt, "Its answer": self.raw}
        return "\n\n".join(f"--- {title}\n{text}" for title, text in sections.items() if text)
