"""Puts recalled passages into a prompt, so that none can pose as anything but a quotation."""

from collections.abc import Iterable

import msgspec

from . import _native
from ._text import well_formed
from .entries import Origin


def render(passages: Iterable[tuple[str, Origin, str | None]]) -> str:
    """One line for each passage, given as its text, origin and source. `Filtered.render` does this for a read.

    No text can end its quotation. A model may still obey what it reads, which is why calls are checked too.
    """
    rows = [(well_formed(text), origin, source and well_formed(source)) for text, origin, source in passages]
    return _native.render(msgspec.msgpack.encode(rows))
