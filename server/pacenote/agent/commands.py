"""Reads from a command line what it is about to do. The sandbox guards against whatever cannot be read."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, groupby
from pathlib import PurePath

from pacenote.errors import ActionError
from pacenote.workspace import windows_names
from pacenote.workspace.files import Files
from pacenote.workspace.paths import StreamError

OPERATORS = "();|&\n"
WRAPPER = re.compile(r"\w+=.*|env|command|exec|time|nohup|sudo|then|do|else|if|[{!]", re.DOTALL)
READING = re.compile(
    r"""(?:--no-pager\ |-P\ |-C\ \S+\ )*(?:
        (?:status|diff|log|show|blame|grep|ls-files|ls-tree|rev-parse|rev-list|describe|shortlog|cat-file|merge-base
          |show-ref|for-each-ref|check-ignore|diff-tree|version|--version|stash\ (?:list|show))(?:\ .*)?
      | (?:branch|tag|remote|reflog)(?:\ (?:-[alrv]+|--list|--all|--show-current))*
    )""",
    re.VERBOSE | re.DOTALL,
)


def needs_the_outside(command: str, *, has_sandbox: bool) -> bool:
    """Whether it runs `gh`, or `git` other than to read. Those need the network, the user's identity or .git."""
    gits = (rest for program, rest in _by_stem(command) if program == "git" and not (has_sandbox and _moves(rest)))
    return any(program == "gh" for program, _ in _by_stem(command)) or not all(
        READING.fullmatch(" ".join(rest)) for rest in gits
    )


def moves_with_git(command: str) -> bool:
    return any(program == "git" and _moves(rest) for program, rest in _by_stem(command))


def _moves(arguments: list[str]) -> bool:
    """`git mv` and `git rm` can do their work on the files alone, without the index."""
    return arguments[:1] in (["mv"], ["rm"]) and not any(each.startswith("--ca") for each in arguments)


def git_arguments(command: str) -> list[str]:
    return [argument for program, rest in _by_stem(command) if program == "git" for argument in rest]


def names_in(arguments: Iterable[str]) -> Iterator[str]:
    """Yields each argument, and any possible path within it, as in --output=FILE, -oFILE or HEAD:FILE."""
    for argument in arguments:
        yield from filter(None, dict.fromkeys([argument, *re.split("[=:]", argument), re.sub(r"^-\w", "", argument)]))


def stays_inside(arguments: Iterable[str], files: Files) -> bool:
    """Whether every argument is a path that a file tool would be allowed to write."""
    try:
        for name in names_in(arguments):
            with suppress(StreamError):  # as in `pytest a.py::test_b`
                files.resolve(name, writing=True)
    except ActionError:
        return False
    return True


def refuse_excluded(arguments: Iterable[str], files: Files) -> None:
    """Raises ActionError if one names an excluded file. A bare word, such as "credentials", has to exist to count."""
    for name in names_in(arguments):
        if windows_names.is_device_or_remote(files.root / name, files.root):  # as any URL would be
            continue
        could_be_a_file = os.path.lexists(files.root / name) or re.fullmatch(r"[\w./-]*[./][\w.-]+", name)
        if could_be_a_file and files.is_excluded(name):
            raise ActionError(f"{name} is excluded, so no tool may be pointed at it.")


def _by_stem(command: str) -> Iterator[tuple[str, list[str]]]:
    return ((PurePath(program).stem.lower(), rest) for program, rest in programs(command))


def programs(command: str) -> Iterator[tuple[str, list[str]]]:
    """Yields the name and the arguments of each program that the command starts."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words = []
    with suppress(ValueError):  # an open quote, which the shell will report
        for word in lexer:
            words.append(word)
    for is_operator, group in groupby(words, lambda word: bool(word) and not word.strip(OPERATORS)):
        if not is_operator and (own := list(dropwhile(WRAPPER.fullmatch, group))):
            yield PurePath(own[0]).name, own[1:]
