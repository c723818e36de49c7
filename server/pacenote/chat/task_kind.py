"""Tells from a goal's English words what kind of task it is."""

import re
from collections.abc import Iterable
from typing import Literal

TaskKind = Literal["bug", "refactoring", "feature", "upgrade", "change"]
# These ask for something where they give an order, as in "fail on a warning", and otherwise tell of a fault.
FAULT_VERBS = "raise|throw|fail|hang|leak|crash"
FAULTS = "raises|throws|fails|hangs|leaks|crashes"
ORDER = r"(?:^\W*|[.;:,] +|\b(?:please|should|must|to|and|then|also|now|always|just|let'?s|you) +)"
CHANGE_VERBS = (
    "change|set|update|lower|increase|decrease|reduce|remove|delete|drop|use|switch|turn|enable|disable|make|let"
    "|log|show|print|return|report|warn|retry|skip|document|explain|describe|count|detect|test"
)
NOT_A_SUBJECT = rf"\b(?!\(| +(?:{FAULTS}|is|was|does|doesn't)\b)"  # as in "build fails" and "add() is wrong"
# Where two match at one place, the first counts.
KINDS: tuple[tuple[TaskKind, str], ...] = (
    ("bug", r"\bmake\b[^.;\n]{,80}\b(?:(?:tests?|build|CI) pass|work again)\b"),
    ("bug", r"\b(?:make\b[^.;\n]{,80})?\b(?:not|never|no longer|stop)(?: \w+ from)? (?:crash|hang|leak)(?:ing)?\b"),
    ("upgrade", rf"\b(?:upgrade|migrate|moderni[sz]e|bump){NOT_A_SUBJECT}|{ORDER}port\b(?! \d){NOT_A_SUBJECT}"),
    ("upgrade", r"\bupdate\b[^;\n]{,80}\bto (?:version|v?\d+\.\d+\.\d|the latest)"),
    (
        "refactoring",
        r"\b(?:refactor|rename|replace|extract|inline|move|simplify|split|merge|clean|tidy|convert|dedup\w*)"
        + NOT_A_SUBJECT,
    ),
    ("feature", rf"\b(?:add|implement|support|create|write|build|allow|introduce){NOT_A_SUBJECT}"),
    ("bug", r"^\W*(?:crash|hang|leak) (?:in|on|at|when|after|while)\b"),  # a bug report's title
    ("change", rf"{ORDER}(?:{FAULT_VERBS}|{CHANGE_VERBS})(?!-){NOT_A_SUBJECT}"),
    ("bug", r"\b(?:fix|bug|broken|wrong|regression|crash\w*|fail(?:s|ed|ing|ures?)?|hangs?|hanging|leak\w*)\b(?!-)"),
    ("bug", r"\b(?:throws|throwing|(?:rais(?:es|ing)|raise|throw) (?:an? )?\w*(?:error|exception))\b"),
)


def kind_of(goal: str, earlier: Iterable[str]) -> TaskKind:
    """Goes by the first keyword, so "fix the rename" is about a bug. With none, it is a plain change."""
    for words in (goal, *earlier):
        found = [(match.start(), kind) for kind, pattern in KINDS if (match := re.search(pattern, words, re.I))]
        if found:
            return min(found, key=lambda each: each[0])[1]
    return "change"
