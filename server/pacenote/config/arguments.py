"""Tells a command that is only a program and its arguments from one that a shell would do more with."""

import re
import shlex

PLAIN = re.compile(r"""(?:[\w@%+=:,./ \t-]|'[^'\n]*'|"[^"$`\\!\n]*")++""")


def plain_arguments(command: str) -> list[str]:
    """Empty if there is any shell syntax: a pipe, redirection, expansion, pattern, comment or leading `NAME=value`."""
    arguments = shlex.split(command) if PLAIN.fullmatch(command) else []
    return [] if arguments and "=" in arguments[0] else arguments
