"""What the command says for itself. It goes to standard error, and leaves results the output."""

import sys


class CommandError(Exception):
    """A failure that one line explains."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
