"""What a filter knows: the text around the insertion point, and how well a suggestion would parse there."""

from dataclasses import dataclass, field
from functools import cached_property

from pacenote.completion.filters.enclosure import Enclosure
from pacenote.context import lexer, syntax
from pacenote.context.languages import Language

ErrorCounts = tuple[int, int]  # unpaired brackets and syntax errors, the more reliable count first
NO_ERRORS: ErrorCounts = (0, 0)


@dataclass(frozen=True)
class FilterContext:
    before: str  # with `after`, enough of the file to parse
    after: str
    language: Language
    format: str
    wants_whole: bool = False  # the rest of the block, and not just one statement
    _errors: dict[tuple[str, int], ErrorCounts] = field(default_factory=dict, compare=False)
    _unparsed: list[str] = field(default_factory=list, compare=False)  # not empty once the parser has given up

    @property
    def chat(self) -> bool:
        return self.format == "chat"

    @cached_property
    def line_before(self) -> str:
        return self.before.rpartition("\n")[2]

    @cached_property
    def line_after(self) -> str:
        return self.after.partition("\n")[0].rstrip()

    @cached_property
    def line_above(self) -> str:
        """The nearest line above that holds code."""
        return next((line for line in reversed(self.before.split("\n")[:-1]) if self.code_of(line)), "")

    @cached_property
    def lines_below(self) -> list[str]:
        """The lines below that are not blank."""
        return [line.rstrip() for line in self.after.split("\n")[1:] if line.strip()]

    @cached_property
    def region(self) -> lexer.Region:
        return self.scan("").region

    @cached_property
    def enclosure(self) -> Enclosure:
        """The delimiters around the cursor. In code the lexer pairs brackets, so the line or comment is enough."""
        before, after = self.line_before, self.line_after
        if self.language.kind == "prose":
            before, after = self.before, self.after.partition("\n\n")[0]
        elif self.language.bare_text:
            before, after = self.before, self.after
        elif self.region == "comment":
            before, after = self.before[self.scan("").region_start :], self.after
        return Enclosure(before, after, self.language)

    def scan(self, text: str) -> lexer.Scan:
        """Scans the file up to the end of `text`, as if that were inserted."""
        return lexer.scan(self.before + text, self.language)

    def code_of(self, line: str) -> str:
        return lexer.code_of(line, self.language)

    def opens(self, line: str) -> bool:
        return lexer.opens_block(line, self.language)

    def closes(self, line: str) -> bool:
        return lexer.closes_block(line, self.language)

    def mentions(self, text: str) -> bool:
        return text in self.before or text in self.after

    def errors(self, text: str, replaces: int = 0) -> ErrorCounts:
        """How broken the file would be with `text`. Lower is better."""
        if (text, replaces) not in self._errors:
            self._errors[text, replaces] = self._measure(text, replaces)
        return self._errors[text, replaces]

    def _measure(self, text: str, replaces: int) -> ErrorCounts:
        document = self.before + text + self.after[replaces:]
        errors = None if self._unparsed else syntax.errors_in(document, self.language)
        self._unparsed.extend([text] if errors is None else [])
        if errors == 0 and self.language.grammar:
            return NO_ERRORS  # the parser outranks the lexer, which a heredoc or a regex can fool
        imbalance = lexer.scan(document + "\n", self.language).imbalance
        imbalance += self.enclosure.unpaired(text, replaces) if self.language.bare_text else 0
        return (errors or 0, imbalance) if self.language.check_grammar else (imbalance, errors or 0)
