"""Whether an edit adds syntax errors."""

from pacenote.context.languages import Language
from pacenote.context.syntax import count_errors, is_python, parse


def syntax_errors(text: str, language: Language) -> int:
    """Counts the text's syntax errors. Gives 0 if it cannot be parsed at all."""
    if language.name == "python" and is_python(text):
        return 0
    root = parse(f"{text}\n", language)
    return count_errors(root) + (language.name == "python") if root else 0


def breaks_syntax(before: str, after: str, language: Language) -> bool:
    return syntax_errors(after, language) > syntax_errors(before, language)
