"""Keeps a script's text, which may be a stranger's, from moving the cursor or recolouring the terminal."""

from typing import Any, TextIO


def printable(text: str, kept: str = "") -> str:
    """The text with each character that cannot be printed spelled out, but for those in `kept`."""
    return "".join(letter if letter.isprintable() or letter in kept else repr(letter)[1:-1] for letter in text)


class Escaping:
    """Stands in for standard output or error, so that the engine's error messages are made printable too."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(printable(text, kept="\n\t"))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
