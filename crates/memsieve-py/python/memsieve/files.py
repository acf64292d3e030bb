"""Reads entries from the files that the command line reads."""

import logging
from os import PathLike
from typing import Literal

import msgspec

from . import _native
from .entries import Entry

_log = logging.getLogger("memsieve")


def read_entries(
    path: str | PathLike[str],
    *,
    format: Literal["jsonl", "csv", "markdown", "lines"] | None = None,
    text_field: str | None = None,
) -> list[Entry]:
    """The entries of a file or folder: Markdown, JSON, CSV, plain lines, or a store's export.

    With no `format`, each file's name or first lines decide. With no `text_field`, the text is in `text`, or where its
    store keeps it. One record that cannot be read raises `InputError`, which names its file and line. What a folder
    holds besides is logged as a warning.
    """
    packed = _native.read_entries(path, format, text_field)
    entries, skipped = msgspec.msgpack.decode(packed, type=tuple[list[Entry], list[str]])
    for line in skipped:
        _log.warning("%s", line)
    return entries
