"""Tells a command that is only a program and its arguments from one that a shell would do more with."""

import re
import shlex

PLAIN = re.compile(r"""(?:[\w@%+=:,./ \t-]|'[^'\n]*'|"[^"$`\\!\n]*")++""")


def plain_arguments(command: str) -> list[str]:
    """Splits a command into arguments. Empty if it has shell syntax, such as a pipe, a pattern or `NAME=value`."""
    arguments = shlex.split(command) if PLAIN.fullmatch(command) else []
    return [] if arguments and "=" in arguments[0] else arguments
