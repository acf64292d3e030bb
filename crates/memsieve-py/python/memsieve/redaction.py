"""Masks the keys, tokens and passwords of a text."""

from . import _native
from ._text import well_formed


def redact(text: str) -> str:
    """The text with a `*` for each character of its secrets, and of any disguise that holds one.

    Its length and its line breaks stay the same, so the span of any finding fits the result too. Give it the whole
    text and cut the result, since a part may lack the words that show a value to be secret.
    """
    return _native.redact(well_formed(text))
