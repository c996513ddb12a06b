"""Words for the user to paste into their shell. A name from a file must arrive as it is, and never run."""

import os
import re
import shlex
import sys

PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+")
# What PowerShell still acts on between double quotes, of which it knows curly ones too.
LIVE_IN_POWERSHELL = re.compile("[`$\u201c\u201d\u201e]")


def quoted(word: str | os.PathLike[str], platform: str = sys.platform) -> str:
    """Return the word as the shell must be given it.

    Windows does not say which shell is in use, so there it gets double quotes, which both know. The rare
    word that they would read differently is right in PowerShell, and harmless in the Command Prompt.
    """
    text = os.fspath(word)
    if platform != "win32":
        return shlex.quote(text)
    if PLAIN_ON_WINDOWS.fullmatch(text):
        return text
    inside = LIVE_IN_POWERSHELL.sub(r"`\g<0>", text).replace('"', '""')
    return (
        '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", inside) + '"'
    )  # Else a backslash would escape the quote after it.


def command(*words: str | os.PathLike[str]) -> str:
    """Return a command, or a flag with its value, as one line to paste."""
    return " ".join(map(quoted, words))
